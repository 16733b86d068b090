"""Opening models from files."""

import os

from glassnet import model_file
from glassnet.model_file import ModelFileError
from glassnet.network import Network


def load(path: str | os.PathLike[str]) -> Network:
    """Open a model that `Network.save` wrote. The file is only data: no code in it can run."""
    contents = model_file.read(path)
    try:
        return Network.from_weights(*contents)
    except ValueError as error:
        raise ModelFileError(f"{path} is damaged: {error}") from None
