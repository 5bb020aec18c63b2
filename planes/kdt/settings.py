"""The video localiser's settings. configs/video.toml gives their values and explains them."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class VideoSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    observation: Literal["contrast", "intensity", "words", "flow"]
    appearance: Literal["nearest-frames", "mean-frame"]
    dynamics_weight: float = Field(ge=0, le=1)
    balance: float = Field(ge=0, le=1)
    states: int = Field(ge=1, le=16)
    window: int = Field(ge=8, le=400)
    shift: int = Field(ge=1, le=100)
    centred: bool
    template_frames: int = Field(ge=8, le=400)
    crops: int = Field(ge=1, le=121)
    turn_deg: float = Field(ge=0, le=45)
    focus: float = Field(ge=0, le=10)
    words: int = Field(ge=2, le=5000)
    regions: int = Field(ge=1, le=6)
    power: float = Field(gt=0, le=1)
    seed: int = Field(ge=0)
