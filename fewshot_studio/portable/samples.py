"""`Scale.to_bytes` and the blending of channels, in torch. A test holds the two forms equal."""

import torch
from torch import Tensor, nn

from fewshot_studio.images.deep import tints
from fewshot_studio.images.scale import FAINT, LEAST_CONTRAST, NO_DATA, STRAY, Scale


class Samples(nn.Module):
    """A file's values (height, width, channels) to 0 to 255, in grey or in three colours."""

    def __init__(self, scale: Scale) -> None:
        """`scale` has one range for the whole image, or one for each of its channels."""
        super().__init__()
        kinds, lows, highs = zip(*sorted(scale.ranges, key=lambda r: (len(r[0]), r)), strict=True)
        self.parts, self.are_bytes = len(kinds), kinds[0].startswith("uint8")
        self.black, self.white = torch.tensor(lows), torch.tensor(highs)
        self.tints = torch.tensor(tints(self.parts))

    def forward(self, image: Tensor) -> Tensor:
        image = image[..., : max(self.parts, 3)]  # A band beside red, green and blue is not shown.
        if not self.are_bytes:
            black, white = self._window(image.reshape(-1, self.parts))
            image = ((image - black) / (white - black)).nan_to_num().clip(0, 1).mul(255).round()
        return image if self.parts == 1 else (image @ self.tints).round()

    def _window(self, values: Tensor) -> tuple[Tensor, Tensor]:
        is_known = values.abs() < NO_DATA
        ordered = values.where(is_known, NO_DATA).sort(0).values
        places = torch.tensor([[0], [STRAY], [1 - STRAY], [1]]) * (is_known.sum(0) - 1).clip(0)
        found = ordered.gather(0, places.round().long())
        least, low, high, most = found.where(found < NO_DATA, 0)
        low, high = low.where(low < high, least), high.where(low < high, most)
        black, white = low.minimum(self.black), high.maximum(self.white)
        share = (high - low) / (white - black)
        span = (high - low) / (share * FAINT).sqrt().clip(LEAST_CONTRAST)
        start = low - (span - (high - low)) * (low - black) / ((white - black) * (1 - share))
        is_faint = (share > 0) & (share < FAINT)
        return start.where(is_faint, black), (start + span).where(is_faint, white)
