"""`%jpviz loss(params, batch)` in IPython and notebooks."""

import ast
import re
import shlex
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import needs_local_scope, no_var_expand

from jpviz._cli.calls import program_of
from jpviz._cli.errors import Mistake
from jpviz._cli.options import Parser, add_picture, add_tracing, picture_options
from jpviz._cli.shapes import Shapes
from jpviz._output.text import outline
from jpviz._program import Program
from jpviz._view.options import Options, checked
from jpviz._view.pictures import view_of

_USAGE = "%%jpviz [options] FUNCTION(ARGUMENT, ...)"
_DESCRIPTION = """\
Show what JAX makes of a call, without making it. An argument may be a shape: f32[32,784].
`program = %jpviz f(x)` keeps the program."""


def register(shell: Any) -> None:
    parser = Parser("%%jpviz", _USAGE, _DESCRIPTION)
    add_picture(parser)
    add_tracing(parser)

    @no_var_expand
    @needs_local_scope
    def jpviz(line: str, local_ns: dict[str, Any]) -> Program | None:
        if line.strip() in ("", "-h", "--help"):
            parser.print_help()
            return None
        try:
            program, is_silent = _magic(line, {**shell.user_global_ns, **local_ns}, parser)
        except Mistake as mistake:
            raise UsageError(str(mistake)) from None
        if is_silent:
            _hide_during_cell(program, shell)
        return program

    jpviz.__doc__ = parser.format_help()
    shell.register_magic_function(jpviz, "line")


def _hide_during_cell(program: Any, shell: Any) -> None:
    """As `;` hides any other result. The program is still returned, since it may be assigned."""

    def reveal() -> None:
        shell.events.unregister("post_execute", reveal)
        del program._ipython_display_

    program._ipython_display_ = lambda: None
    shell.events.register("post_execute", reveal)


def _magic(line: str, names: dict[str, Any], parser: Parser) -> tuple[Program, bool]:
    """The program, and whether the line ends in a semicolon."""
    words, call, shapes = _split(line, names)
    if is_silent := bool(words) and words[-1].endswith(";"):
        words[-1:] = filter(None, [words[-1].rstrip(";")])
    given = parser.parse_args(words)
    options = picture_options(given)
    # Python evaluates the function and its arguments; only the call itself is ours.
    capture = ast.Call(ast.Name("_capture", ast.Load()), [call.func, *call.args], call.keywords)
    code = compile(ast.fix_missing_locations(ast.Expression(capture)), "<%jpviz>", "eval")
    function, args, kwargs = eval(code, {**names, **shapes, "_capture": _captured})
    program = program_of(function, args, kwargs, given)
    for path in given.output:
        program.save(path, source=given.source, **options)
    return _Viewed(program, checked(**options)), is_silent


class _Viewed(Program):
    """A program that displays itself with the options that the magic was given."""

    def __init__(self, program: Program, options: Options) -> None:
        super().__init__(program._graph, program.kept)
        self._options = options
        view_of(self._facts, options)  # A name that matches nothing is an error here, not later.

    def __str__(self) -> str:
        return outline(self._facts, self._options)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        from jpviz._output.viewer import notebook_bundle

        return {**notebook_bundle(self._facts, self._options), "text/plain": str(self)}


def _captured(function: Any, /, *args: Any, **kwargs: Any) -> tuple[Any, Any, Any]:
    return function, args, kwargs


def _words(text: str, comments: str) -> list[str]:
    """Split as a shell would, except that a backslash stays: Windows paths have them."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", comments
    return list(lexer)


def _split(line: str, names: dict[str, Any]) -> tuple[list[str], ast.Call, dict[str, Any]]:
    """The options, which may stand on either side, and the longest call between them."""
    starts = [word.start() for word in re.finditer(r"(?<!\S)[^\s-]", line)]
    stops = [word.end() for word in re.finditer(r"\)(?![^\s;])", line)]
    for start in starts if line.lstrip().startswith("-") else starts[:1]:
        for stop in reversed(stops):
            try:
                words = _words(line[:start], comments="") + _words(line[stop:], comments="#")
            except ValueError:  # The cut is inside quotes.
                continue
            text, shapes = Shapes().replaced(line[start:stop], names)
            try:
                call = ast.parse(text, mode="eval").body
            except SyntaxError:
                continue
            if isinstance(call, ast.Call):
                return words, call, shapes
    raise Mistake("%jpviz takes a call, as in: %jpviz loss(params, batch)")
