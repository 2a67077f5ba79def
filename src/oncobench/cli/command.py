"""The base of every command, which never ignores a repeated flag."""

import copy
from typing import Any

from typer import BadParameter
from typer.core import TyperCommand, TyperOption


class RepeatAwareCommand(TyperCommand):
    """A command whose list flags accumulate, and whose other flags take one value.

    A list flag has a `list` annotation, or a metavar with a comma, such as "A,B".
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Join the values of each repeated list flag, and parse the arguments.

        Parameters
        ----------
        ctx : Context
        args : list of str

        Returns
        -------
        list of str
            The arguments that no parameter consumed.

        Raises
        ------
        BadParameter
            If another flag is given with different values.
        """
        if ctx.resilient_parsing:
            return super().parse_args(ctx, args)
        probe = copy.copy(self)
        probe.params = [copy.copy(parameter) for parameter in self.params]
        options = [
            option
            for option in probe.params
            if isinstance(option, TyperOption) and not (option.is_flag or option.multiple)
        ]
        for option in options:
            option.multiple = True
        parsed = probe.make_parser(ctx).parse_args(list(args))[0]
        joined = []
        for option in options:
            values = list(dict.fromkeys(parsed.get(option.name or "") or ()))
            if len(values) < 2:
                continue
            if "," not in (option.metavar or ""):
                message = f"it takes one value, but was given {' and '.join(values)}."
                raise BadParameter(message, ctx, option)
            joined += [option.opts[0], ",".join(values)]
        end = args.index("--") if "--" in args else len(args)
        return super().parse_args(ctx, [*args[:end], *joined, *args[end:]])
