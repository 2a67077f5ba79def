"""A plugin's code, in a form that can be fingerprinted and sent to a worker."""

import contextlib
import hashlib
import logging
import pickle
import sys
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from oncobench.errors import OncobenchError, PluginError
from oncobench.plugins.decorators import PluginFactory
from oncobench.plugins.discovery import BUILT_IN_REGISTRY, PluginFile
from oncobench.plugins.distributions import is_local_file
from oncobench.plugins.sources import SourceBundle, create_bundle

logger = logging.getLogger(__name__)

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]


@dataclass(frozen=True, eq=False)
class Plugin:
    """The code of one plugin.

    Parameters
    ----------
    kind : {"dataset", "featurizer", "selector", "model"}
    name : str
    code : SourceBundle or bytes
        The source of a plugin file, or the pickle of a factory defined in a notebook or script.
    local_factory : PluginFactory, optional
        That factory itself, which is not sent to workers. Unpickling `code` in the defining
        process would overwrite the attributes of the user's classes.
    """

    kind: str
    name: str
    code: SourceBundle | bytes
    local_factory: PluginFactory | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Plugin, (self.kind, self.name, self.code)

    @classmethod
    def from_file(cls, file: PluginFile) -> Self:
        """Read a plugin file and the local modules that it imports, without executing them.

        Parameters
        ----------
        file : PluginFile

        Returns
        -------
        Plugin
        """
        if file.is_template:
            logger.warning(
                'The %s "%s" is still the template of `oncobench new`: %s. Edit %s.',
                *(file.kind, file.name, file.description.partition(". ")[0], file.path),
            )
        return cls(file.kind, file.name, create_bundle(file.path))

    @classmethod
    def from_factory(cls, name: str, factory: PluginFactory, *dependencies: object) -> Self:
        """Pickle a factory, with the user's modules by value so that edits change its fingerprint.

        Parameters
        ----------
        name : str
        factory : PluginFactory
        *dependencies : object
            Further objects whose modules are pickled by value.

        Returns
        -------
        Plugin

        Raises
        ------
        PluginError
            If the factory cannot be pickled.
        """
        import cloudpickle

        with _pickle_user_modules_by_value(factory.function, *dependencies):
            try:
                return cls(factory.kind, name, cloudpickle.dumps(factory), factory)
            except (NameError, TypeError, pickle.PicklingError) as error:
                raise PluginError(
                    f'The {factory.kind} "{name}" cannot be pickled: {error}. Put it in a file '
                    f"under ./registry/{factory.kind}s."
                ) from error

    @property
    def fingerprint(self) -> str:
        """A hash of the code and its libraries' versions, independent of the files' locations."""
        code: object = self.code
        if isinstance(code, SourceBundle):
            texts = sorted((name, source.text) for name, source in code.modules.items())
            code = texts, sorted(code.libraries.items())
        return hashlib.sha256(repr(code).encode()).hexdigest()[:16]

    def load_factories(self) -> list[PluginFactory]:
        """Import the plugin.

        Returns
        -------
        list of PluginFactory
            Those of this plugin's kind, in order of definition.

        Raises
        ------
        PluginError
            If the import fails or defines no factory.
        """
        if isinstance(self.code, bytes):
            return [self.local_factory or pickle.loads(self.code)]
        try:
            module = self.code.load_module()
        except (Exception, SystemExit) as error:
            raise PluginError(format_exception(error)) from error
        factories = [
            value
            for value in vars(module).values()
            if isinstance(value, PluginFactory) and value.kind == self.kind
        ]
        if not factories:
            path = self.code.modules[self.code.main].path
            raise PluginError(f"{path}, line 1: no function is marked with @{self.kind}(...).")
        return factories

    def find_factory(self, task_kind: str) -> PluginFactory | None:
        """Find the factory for a task kind.

        Parameters
        ----------
        task_kind : str

        Returns
        -------
        PluginFactory or None
            The last one that supports `task_kind`, if any.
        """
        factories = reversed(self.load_factories())
        return next((factory for factory in factories if task_kind in factory.tasks), None)


def format_exception(error: BaseException) -> str:
    """Format an exception on one line.

    Parameters
    ----------
    error : BaseException

    Returns
    -------
    str
        The message of an `OncobenchError`. For others, the innermost file and line of the user's
        code, the type and the message.
    """
    message = " ".join(str(error).split())
    if isinstance(error, OncobenchError):
        return message
    if isinstance(error, SyntaxError):
        return f"{error.filename}, line {error.lineno}: SyntaxError: {error.msg}"
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if is_user_code(frame.filename)
    ]
    location = f"{frames[-1].filename}, line {frames[-1].lineno}: " if frames else ""
    return f"{location}{type(error).__name__}: {message}"


def is_user_code(file: str) -> bool:
    """Check whether a source file belongs to a plugin or to the user.

    Parameters
    ----------
    file : str

    Returns
    -------
    bool
        False for oncobench itself and for installed libraries.
    """
    path = Path(file)
    if path.is_relative_to(_PACKAGE_DIRECTORY) and not path.is_relative_to(BUILT_IN_REGISTRY):
        return False
    return path.is_absolute() and (is_local_file(file) or "registry" in path.parts)


@contextlib.contextmanager
def _pickle_user_modules_by_value(*objects: object) -> Iterator[None]:
    """Cover the modules of `objects`, and those under the working or the script's directory."""
    import cloudpickle

    script_path = Path(getattr(sys.modules["__main__"], "__file__", None) or "_").resolve()
    user_directories = str(Path.cwd()), str(script_path.parent)
    modules = {sys.modules.get(getattr(value, "__module__", "")) for value in objects}
    modules |= {
        module
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType
        and module.__name__ == name
        and str(vars(module).get("__file__")).startswith(user_directories)
        and "site-packages" not in str(module.__file__)
    }
    user_modules = [
        module
        for module in modules
        if module and is_user_code(getattr(module, "__file__", None) or "")
    ]
    for module in user_modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in user_modules:
            cloudpickle.unregister_pickle_by_value(module)
