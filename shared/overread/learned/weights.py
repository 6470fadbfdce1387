"""The vision model's weights: getting them, pinning them by hash, and finding them again."""

import hashlib
import os
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

from overread.errors import AbsentWeights, WrongCall
from overread.home import home
from overread.learned import PictureOptions
from overread.modality import Modality

DEFAULT = "dinov2-small"
FILE = "model.safetensors"
# By name: the repository on Hugging Face, and the SHA-256 of its file. Without one, the first file added is pinned.
BACKBONES = {
    DEFAULT: ("facebook/dinov2-small", "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"),
    "dinov2-base": ("facebook/dinov2-base", None),
}
INSTALL = 'Install the extra: pip install ".[learned]" in a clone of Overread.'


class Keeper(Protocol):
    """A place that holds weights, each under name@hash."""

    def pins(self) -> list[str]:
        """Oldest first."""

    def content(self, pin: str) -> bytes: ...

    def add(self, pin: str, content: bytes) -> None: ...


class HomeFolder:
    """Where the library, and a site that measures for itself, keep them."""

    @property
    def _folder(self) -> Path:
        return home(create=False) / "weights"

    def pins(self) -> list[str]:
        return [path.stem for path in sorted(self._folder.glob("*@*.safetensors"), key=os.path.getmtime)]

    def content(self, pin: str) -> bytes:
        return (self._folder / f"{pin}.safetensors").read_bytes()

    def add(self, pin: str, content: bytes) -> None:
        (home() / "weights").mkdir(exist_ok=True)
        (partial := self._folder / f"{pin}.{os.getpid()}").write_bytes(content)
        partial.replace(self._folder / f"{pin}.safetensors")


keeper: Keeper = HomeFolder()  # a service puts its artifact store here


def has_extra() -> bool:
    return bool(find_spec("onnx"))


def pin_of(name: str, content: bytes) -> str:
    return f"{name}@{hashlib.sha256(content).hexdigest()[:16]}"


def obtain(name: str, folder: Path | None = None) -> tuple[str, bytes]:
    """The pin and the checked file, from a folder or else from Hugging Face. Nothing else ever downloads."""
    if name not in BACKBONES:
        raise WrongCall(f"There are no weights named {name!r}. Choose one of: {', '.join(BACKBONES)}.")
    if not has_extra():
        raise AbsentWeights(INSTALL)
    repository, expected = BACKBONES[name]
    path = download(repository) if folder is None else folder / FILE if folder.is_dir() else folder
    if not path.is_file():
        raise WrongCall(f"{folder}: there is no {FILE}. Copy that file from the repository {repository}.")
    content = path.read_bytes()
    if expected and hashlib.sha256(content).hexdigest() != expected:
        raise AbsentWeights(f"{path} is not the {FILE} of {repository}: its SHA-256 differs. Copy it again.")
    from overread.learned.backbone import Backbone

    Backbone(content)  # refuses what is not such a network
    return pin_of(name, content), content


def download(repository: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, FILE))
    except Exception as error:  # its client, its cache and the network each have their own
        remedy = f"Fetch {FILE} from {repository} elsewhere, and give its folder with --from."
        raise AbsentWeights(f"Hugging Face cannot be reached ({type(error).__name__}). {remedy}") from error


def content_of(pin: str) -> bytes:
    name = pin.partition("@")[0]
    if not has_extra():
        raise AbsentWeights(f"The model needs the vision model {name}. {INSTALL}")
    if pin not in keeper.pins() or pin_of(name, content := keeper.content(pin)) != pin:
        raise AbsentWeights(f"The model needs the weights {pin}, which are absent or damaged. {_how(name)}")
    return content


def pinned(modality: Modality, given: Mapping[str, Any]) -> dict[str, Any]:
    """The options, with `weights` pinned to those at hand. `auto` stays as it is if there are none."""
    options = modality.parse_options(given)
    if not isinstance(options, PictureOptions):
        return dict(given)
    needed = options.measurements in ("learned", "both")
    if options.weights == "none" and needed:
        raise WrongCall(f"measurements={options.measurements} needs weights, so it cannot go with weights=none.")
    if options.weights == "none" or (options.weights == "auto" and options.measurements == "classic"):
        return dict(given)
    name = DEFAULT if options.weights == "auto" else options.weights
    pin = next((each for each in keeper.pins() if name in (each, each.partition("@")[0])), None)
    if pin and has_extra():
        return {**given, "weights": pin}
    if needed or options.weights != "auto":
        raise AbsentWeights(
            INSTALL if pin else f"The weights {name} have not been added. {_how(name.partition('@')[0])}"
        )
    return dict(given)


def _how(name: str) -> str:
    return f"Run `overread weights add {name}`, with `--from DIR` where there is no internet."
