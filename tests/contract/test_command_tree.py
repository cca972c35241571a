"""The commands, arguments, options, choices and defaults. Typer derives them from Python names."""

import re
from enum import EnumType
from typing import Literal, get_args, get_origin

import pytest
from documentation import find_code_blocks, find_code_spans, find_undocumented
from memedesk.ui.cli.app import app
from typer.main import get_command

# ARG is a positional argument, `...` repeats, `!` is required, `{}` holds choices and `=` gives the default.
# Every command also has --workspace.
TRAINING = "ARG!{harm,roles} ARG...! --images --out --config --set... --captions --epochs --seed"
EXPECTED_SIGNATURES = {
    "": "",
    "analyze": "",
    "backup": "--out!",
    "conceptnet install": "",
    "doctor": "",
    "evaluate": "ARG!{harm,roles} ARG...! --images --captions --baselines/--no-baselines=True",
    "export": "--out! --format --corrected=False --all=False --history=False --batch "
    "--label{harmful,not_harmful} --entity --demo=False",
    "import": "ARG...! --images",
    "models": "",
    "models compare": "ARG...!",
    "models export": "ARG! --out!",
    "models import": "ARG! --download=False",
    "models list": "",
    "models promote": "ARG!",
    "models rollback": "",
    "models show": "ARG!",
    "predict": "ARG...! --out! --images",
    "purge": "ARG! --yes=False",
    "retrain": "--only{harm,roles} --seed=0",
    "serve": "--port=7860 --host=127.0.0.1 --demo=False",
    "sweep": TRAINING.replace("--out", "--out --trials=20"),
    "train": TRAINING,
    "users add": "ARG! --role{moderator,researcher,lead}=moderator",
    "users list": "",
    "users password": "ARG!",
    "users remove": "ARG!",
    "users role": "ARG! ARG!{moderator,researcher,lead}",
}
EXPECTED_SIGNATURES = {
    name: " ".join([*signature.split(), "--workspace"]) for name, signature in EXPECTED_SIGNATURES.items()
}


def walk_commands(command, path=()):
    yield " ".join(path), command
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from walk_commands(subcommand, (*path, name))


COMMANDS = dict(walk_commands(get_command(app)))


def get_choices(annotation):
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    if isinstance(annotation, EnumType):
        return [member.value for member in annotation]
    return [choice for argument in get_args(annotation) for choice in get_choices(argument)]


def format_parameter(parameter):
    is_option = parameter.param_type_name == "option"
    text = "/".join([*parameter.opts, *parameter.secondary_opts]) if is_option else "ARG"
    text += "..." * (parameter.multiple or parameter.nargs == -1) + "!" * parameter.required
    if choices := get_choices(parameter.type_descriptor.annotation):
        text += "{" + ",".join(choices).replace(" ", "_") + "}"
    return text if parameter.default is None else f"{text}={parameter.default}"


def get_flags(command):
    return {"--help", *(flag for each in command.params for flag in (*each.opts, *each.secondary_opts))}


def find_invocations():
    """Return the arguments of each `memedesk` command line in the documentation."""
    blocks = "".join(find_code_blocks("sh").values()).replace("\\\n", " ")
    lines = [*blocks.splitlines(), *find_code_spans()]
    return sorted(
        {match[1].strip() for line in lines if (match := re.search(r"(?:^| )memedesk ([^#|]+)", line))}
    )


def test_command_tree_matches_the_pinned_signatures():
    signatures = {
        name: " ".join(map(format_parameter, command.params))
        for name, command in COMMANDS.items()
        if command.params
    }
    assert signatures == EXPECTED_SIGNATURES
    assert COMMANDS.keys() - signatures.keys() == {"conceptnet", "users"}


@pytest.mark.parametrize("invocation", find_invocations())
def test_documented_invocation_uses_an_existing_command_and_its_flags(invocation):
    name = max((name for name in COMMANDS if f"{invocation} ".startswith(f"{name} ") or not name), key=len)
    next_word = invocation.removeprefix(name).strip()
    if hasattr(COMMANDS[name], "commands"):
        assert not next_word[:1].islower(), f"`memedesk {name}` has no subcommand {next_word}"
    assert set(re.findall(r"--[\w-]+", invocation)) <= get_flags(COMMANDS[name])


def test_flags_documented_on_their_own_exist():
    spans = " ".join(span for span in find_code_spans() if span.startswith("--"))
    documented = set(re.findall(r"--[\w-]+", spans))
    assert {"--corrected", "--no-baselines"} <= documented
    assert documented <= set().union(*map(get_flags, COMMANDS.values()))


def test_commands_are_documented():
    names = EXPECTED_SIGNATURES.keys() - {"", "models list"}
    assert find_undocumented(f"memedesk {name}" for name in names) == []
