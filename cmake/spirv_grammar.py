"""Writes the tables that slang/ir/grammar.hpp declares: spirv_grammar.py FOLDER_OF_GRAMMARS OUTPUT.cpp"""

import json
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def main() -> None:
    folder, output = map(Path, sys.argv[1:])
    core = json.loads((folder / "spirv.core.grammar.json").read_text(encoding="utf-8"))
    functions = json.loads((folder / "extinst.glsl.std.450.grammar.json").read_text(encoding="utf-8"))
    kinds = {kind["kind"]: kind for kind in core["operand_kinds"]}
    with_parameters = [
        name for name, kind in kinds.items() if any("parameters" in e for e in kind.get("enumerants", []))
    ]

    def letters(name: str) -> str:
        if name in with_parameters:
            return chr(ord("A") + with_parameters.index(name))
        if kinds[name]["category"] == "Composite":
            return "".join(map(letters, kinds[name]["bases"]))
        special = {"IdResultType": "", "IdResult": "", "LiteralString": "s", "LiteralContextDependentNumber": "*l"}
        return special.get(name, "i" if kinds[name]["category"] == "Id" else "l")

    def form(operands: list[Json]) -> str:
        return "".join(("*" if each.get("quantifier") == "*" else "") + letters(each["kind"]) for each in operands)

    lines = ['#include "slang/ir/grammar.hpp"', "namespace ingot::ir {"]

    def table(signature: str, key: str, cases: dict[int, str], otherwise: str) -> None:
        lines.append(f"{signature} {{ switch ({key}) {{")
        lines.extend(f"case {number}ULL: return {value};" for number, value in cases.items())
        lines.append(f"default: return {otherwise}; }} }}")

    table(
        "std::optional<std::string_view> operands_of(spv::Op op)",
        "static_cast<std::uint64_t>(op)",
        {each["opcode"]: f'"{form(each.get("operands", []))}"' for each in core["instructions"]},
        "std::nullopt",
    )
    table(
        "std::string_view parameters_of(char kind, std::uint32_t value)",
        "static_cast<std::uint64_t>(kind - 'A') << 32 | value",
        {
            number << 32 | int(str(each["value"]), 0): f'"{form(each["parameters"])}"'
            for number, name in enumerate(with_parameters)
            for each in kinds[name]["enumerants"]
            if "parameters" in each
        },
        '""',
    )
    table(
        "bool is_mask(char kind)",
        "static_cast<std::uint64_t>(kind - 'A')",
        {number: "true" for number, name in enumerate(with_parameters) if kinds[name]["category"] == "BitEnum"},
        "false",
    )
    table(
        "std::string_view function_name(std::uint32_t function)",
        "std::uint64_t{function}",
        {each["opcode"]: f'"{each["opname"]}"' for each in functions["instructions"]},
        '"an unknown function"',
    )
    output.write_text("\n".join([*lines, "}", ""]), encoding="utf-8")


if __name__ == "__main__":
    main()
