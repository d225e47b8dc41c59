#include "cluster/turns.hpp"

#include "support/failure.hpp"

namespace ingot::cluster {

Turns::~Turns() {
    const bool was_usable = peers_.is_usable();
    if (const Result<void> checked = guarded([&] { was_usable ? check(true) : void(); }); !checked) {
        static_cast<void>(guarded([&] { fmt::print(stderr, "ingot: {}\n", checked.error().message); }));
    }
    for (std::shared_ptr<Exchange>& exchange : unchecked_) {
        peers_.give_up(std::move(exchange));
    }
}

Turns::Numbers Turns::number(const std::vector<std::uint32_t>& partners) {
    Numbers numbers;
    for (const std::uint32_t partner : partners) {
        if (partner != peers_.rank() && !numbers.contains(partner)) {
            numbers[partner] = ++added_[partner];
        }
    }
    return numbers;
}

void Turns::take(const Numbers& numbers) {
    if (numbers.empty()) {
        return;
    }
    MPI_Comm comm = peers_.comm();
    Exchange& exchange = *unchecked_.emplace_back(std::make_shared<Exchange>());
    exchange.numbers.reserve(2 * numbers.size());
    for (const auto& [partner, number] : numbers) {
        const auto other = static_cast<int>(partner);
        exchange.partners.insert(exchange.partners.end(), 2, partner);
        check_mpi(MPI_Isend(&exchange.numbers.emplace_back(number), 1, MPI_UINT64_T, other, Peers::turn_tag, comm,
                            &exchange.requests.emplace_back()),
                  "MPI_Isend");
        check_mpi(MPI_Irecv(&exchange.numbers.emplace_back(), 1, MPI_UINT64_T, other, Peers::turn_tag, comm,
                            &exchange.requests.emplace_back()),
                  "MPI_Irecv");
    }
    check(waits_);
}

void Turns::check(bool waits) {
    for (; !unchecked_.empty(); unchecked_.pop_front()) {
        Exchange& exchange = *unchecked_.front();
        int is_done = 0;
        check_mpi(MPI_Testall(static_cast<int>(exchange.requests.size()), exchange.requests.data(), &is_done,
                              MPI_STATUSES_IGNORE),
                  "MPI_Testall");
        if (is_done == 0 && !waits) {
            return;
        }
        peers_.wait(exchange.requests, unchecked_.front(), exchange.partners);
        for (std::size_t i = 0; i < exchange.numbers.size(); i += 2) {
            if (exchange.numbers[i] != exchange.numbers[i + 1]) {
                peers_.give_up();
                fail(ErrorCode::invalid_argument,
                     "the ranks are out of step: of the collectives that they added together, rank {} ran number {} "
                     "when rank {} ran number {}; all must submit in the same order, and repeat as often",
                     peers_.rank(), exchange.numbers[i], exchange.partners[i], exchange.numbers[i + 1]);
            }
        }
    }
}

}  // namespace ingot::cluster
