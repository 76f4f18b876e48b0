"""Runs one frozen policy in a worker process. It answers each observation with a chunk of actions."""

import io
from typing import Any

import numpy as np
import torch
from lerobot.configs.policies import PreTrainedConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from PIL import Image


class FrozenPolicy:
    def __init__(self) -> None:
        # More threads would change the last bits, and take the robot's processor time.
        torch.set_num_threads(1)
        torch.use_deterministic_algorithms(True, warn_only=True)

    def load(self, folder: str) -> None:
        self._config = config = PreTrainedConfig.from_pretrained(folder)
        if hasattr(config, "pretrained_backbone_weights"):
            # The checkpoint has the backbone's weights, but LeRobot would download them all the same.
            config.pretrained_backbone_weights = None
        self._policy = get_policy_class(config.type).from_pretrained(folder, config=config, strict=True)
        self._policy.eval().requires_grad_(False)
        device = {"device_processor": {"device": config.device}}
        self._before, self._after = make_pre_post_processors(config, folder, preprocessor_overrides=device)

    def _picture(self, data: bytes, shape: list[int]) -> Any:
        picture = Image.open(io.BytesIO(data)).convert("RGB").resize((shape[2], shape[1]))
        return torch.from_numpy(np.array(picture)).permute(2, 0, 1).float() / 255

    def run(self, asked: dict[str, Any]) -> list[list[float]]:
        """Returns one chunk of actions, with shape (steps, action size), in the policy's own units."""
        observation = {key: torch.tensor(values, dtype=torch.float32) for key, values in asked["vectors"].items()}
        observation |= {key: self._picture(*picture) for key, picture in asked["pictures"].items()}
        torch.manual_seed(asked["seed"])
        for part in (self._policy, self._before, self._after):
            part.reset()
        with torch.inference_mode():
            batch = self._before(observation | {"task": asked["task"]})
            if self._config.n_obs_steps == 1:
                actions = list(self._policy.predict_action_chunk(batch)[0].split(1))
            else:
                # Only select_action fills the policy's history of observations, here with copies of the one
                # observation.
                actions = [self._policy.select_action(dict(batch)) for _ in range(self._config.n_action_steps)]
            return [self._after(action).flatten().tolist() for action in actions]
