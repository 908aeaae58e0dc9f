"""librdmad(3) as Markdown, from rdmad.h.

The comment that starts with "librdmad:" gives the name and the description. Any other is about
the declarations that follow it, up to a blank line.
"""

import re
import sys
import textwrap

WIDTH = 72
FUNCTION = re.compile(r"(?m)^\w[^;{(]*\b(rdmad_\w+)\([^;]*;")


def code(text: str) -> str:
    return f"```\n{text}\n```"


def prose(comment: str) -> str:
    """An indented paragraph is a list of errors, or else code."""
    paragraphs = []
    for text in re.sub(r"(?m)^(/\*| \*) ?", "", comment.removesuffix(" */")).split("\n\n"):
        if text.startswith(" ") and not text.lstrip().startswith("-E"):
            paragraphs.append(code(textwrap.dedent(text)))
            continue
        text = re.sub(r"`(\w+)`", r"*\1*", text)
        text = re.sub(r"\b\w+\(\)|-E[A-Z]+\b", r"`\g<0>`", text)
        text = re.sub(r"(?m)^ +(`-E[A-Z]+`) +", r"\n\1\n: ", text)
        paragraphs.append(re.sub(r"(?m)^ +", "", text).strip())
    return "\n\n".join(paragraphs)


def fit_type(definition: str) -> str:
    """A member's comment goes above it where the line would be too long."""
    lines = []
    for line in definition.splitlines():
        line = re.sub(r"(?<=\S) +", " ", line).replace(" " * 8, " " * 4)
        if len(line) > WIDTH and "/*" in line:
            line, comment = line.split(" /*")
            lines += textwrap.wrap(f"/*{comment}", WIDTH, initial_indent=" " * 4,
                                   subsequent_indent="     * ")
        lines.append(line)
    return "\n".join(lines)


def fit_prototype(prototype: str) -> str:
    """It is broken after a comma only."""
    line = " ".join(prototype.split()).replace(" ", "\0").replace(",\0", ", ")
    return textwrap.fill(line, WIDTH, subsequent_indent=" " * 8).replace("\0", " ")


def main() -> None:
    header = re.sub(r"(?ms)^#ifdef __cplusplus.*?^#endif", "", sys.stdin.buffer.read().decode())
    header = re.sub(r"(?m)^#.*", "", header[header.index("/* librdmad:"):])
    introduction, *blocks = re.split(r"\n\n+", header.strip())
    purpose, usage, description = prose(introduction).removeprefix("librdmad: ").split("\n\n", 2)
    names, types, functions = ["librdmad"], [], []

    for block in blocks:
        end = block.index("*/") + len("*/") if block.startswith("/*") else 0
        comment, declarations = block[:end], block[end:].strip()
        found = list(FUNCTION.finditer(declarations))
        if not found:
            types += [prose(comment), code(fit_type(declarations)) if declarations else ""]
            continue
        names += [function[1] for function in found]
        functions += ["### " + ", ".join(function[1] for function in found),
                      code("\n".join(fit_prototype(function[0]) for function in found)),
                      prose(comment)]

    page = [f"# {', '.join(names)}: {purpose.removesuffix('.')}",
            "## Synopsis", code("#include <rdmad.h>"), usage, "## Description", description,
            "## Functions", *functions, "## Types", *types]
    sys.stdout.buffer.write(("\n\n".join(filter(None, page)) + "\n").encode())


if __name__ == "__main__":
    main()
