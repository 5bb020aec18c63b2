"""The embedding method's settings. The files in configs/ give their values and explain them."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Features(_Section):
    orientations: int = Field(ge=1, le=100)
    offsets: int = Field(ge=3, le=100)
    beat_width: float = Field(ge=0, le=20)
    pixels: int = Field(ge=32, le=384)
    frames: int = Field(ge=1, le=64)
    l0_weight: float = Field(ge=0, le=1)
    l0_kappa: float = Field(ge=1.1)
    l0_beta_max: float = Field(gt=0, le=1e7)
    sift_frames: int = Field(ge=1)
    sift_pixels: int = Field(ge=32, le=384)
    sift_contrast: float = Field(gt=0)
    stip_sigma: float = Field(gt=0, le=0.1)
    stip_tau: float = Field(gt=0, le=0.5)
    stip_patch: float = Field(gt=0, le=1.2)
    stip_points: int = Field(ge=1)

    def still(self) -> Features:
        return self.model_copy(update={"frames": 1})

    @field_validator("pixels")
    @classmethod
    def _suits_the_fft(cls, pixels: int) -> int:
        if 6**9 % pixels:
            raise ValueError("must be a product of 2s and 3s, such as 96 or 192")
        return pixels


class Learning(_Section):
    representation: Literal["supervised", "sift", "stip", "concatenation", "cca"]
    code: Literal["fused", "sift", "stip"]
    use_diagnosis: bool
    sift_words: int = Field(ge=2, le=10_000)
    stip_words: int = Field(ge=2, le=10_000)
    nearest_words: int = Field(ge=1, le=32)
    dimensions: int = Field(ge=1)
    ridge: float = Field(gt=0)
    residual_weight: float = Field(ge=0)
    svm_c: float = Field(gt=0)
    negatives: int = Field(ge=10, le=100_000)
    context: float = Field(ge=0)
    prior: float = Field(ge=0)
    height_prior: float = Field(ge=0)
    voting: float = Field(ge=0)
    pooling: float = Field(ge=0)
    validation_share: float = Field(gt=0, lt=1)
    seed: int = Field(ge=0)


class Settings(_Section):
    features: Features
    learning: Learning
