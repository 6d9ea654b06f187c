"""Completions from a Hugging Face model in this process. It needs the `local` extra."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from jinja2 import TemplateError

from workbench.llm.request import Choice, Request, Result
from workbench.messages import InputError


class LocalModel:
    """A causal language model with a chat template, on the GPUs if there are any."""

    def __init__(self, path: str, *, batch_size: int, revision: str | None = None, seed: int = 0) -> None:
        try:
            import torch
            import transformers
        except ImportError:
            raise InputError("--model-path needs transformers: pip install 'judgment-workbench[local]'.") from None
        on_gpu = torch.cuda.is_available() or torch.backends.mps.is_available()
        device_options = {"device_map": "auto", "dtype": "auto"} if on_gpu else {"dtype": torch.float32}
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(path, revision=revision, padding_side="left")
            if not self.tokenizer.chat_template:
                raise InputError(f"{path} has no chat template. Use an instruction-tuned model, or give it one.")
            self.model = transformers.AutoModelForCausalLM.from_pretrained(path, revision=revision, **device_options)
        except InputError:
            raise
        except (OSError, ValueError) as error:
            raise InputError(f"{path} cannot be loaded as a chat model: {' '.join(str(error).split())[:300]}") from None
        eos_ids = self.model.generation_config.eos_token_id
        self.ends = sorted(
            {*(eos_ids if isinstance(eos_ids, list) else [eos_ids]), self.tokenizer.eos_token_id} - {None}
        )
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        self.context = getattr(self.model.config.get_text_config(), "max_position_embeddings", None) or 1 << 30
        self.batch_size = batch_size
        transformers.set_seed(seed)

    def ask(self, requests: Sequence[Request]) -> list[Result[Choice]]:
        """A result for each request. One whose prompt fills the model's context fails alone."""
        prompts = [self._tokens(request) for request in requests]
        groups: dict[tuple[float, int], list[int]] = defaultdict(list)
        for i, request in enumerate(requests):
            if (max_new_tokens := min(request.max_tokens, self.context - len(prompts[i]))) > 0:
                groups[request.temperature or 0.0, max_new_tokens] += [i] * request.n
        choices: dict[int, list[Choice]] = defaultdict(list)
        for (temperature, max_new_tokens), members in groups.items():
            members.sort(key=lambda i: len(prompts[i]))
            for start in range(0, len(members), self.batch_size):
                batch = members[start : start + self.batch_size]
                for i, choice in zip(
                    batch, self._generate([prompts[i] for i in batch], temperature, max_new_tokens), strict=True
                ):
                    choices[i].append(choice)
        too_long: Result[Choice] = Result("failed", error=f"the dialogue fills the context of {self.context:,} tokens")
        return [Result("answered", tuple(choices[i])) if i in choices else too_long for i in range(len(requests))]

    def _tokens(self, request: Request) -> list[int]:
        try:
            text = self.tokenizer.apply_chat_template(
                list(request.messages), add_generation_prompt=True, tokenize=False
            )
        except TemplateError as error:
            raise InputError(f"The model's chat template refuses the dialogue: {error}") from None
        return self.tokenizer(text, add_special_tokens=False)["input_ids"]

    def _generate(self, prompts: list[list[int]], temperature: float, max_new_tokens: int) -> list[Choice]:
        import torch

        inputs = self.tokenizer.pad({"input_ids": prompts}, return_tensors="pt").to(self.model.device)
        sampling: dict[str, Any] = (
            {"do_sample": True, "temperature": temperature} if temperature else {"do_sample": False}
        )
        try:
            output = self.model.generate(
                **inputs,
                **sampling,
                max_new_tokens=max_new_tokens,
                eos_token_id=self.ends,
                pad_token_id=self.tokenizer.pad_token_id,
            )
        except torch.OutOfMemoryError:
            raise InputError("The GPU is out of memory. Run again with a smaller --batch-size to go on.") from None
        choices = []
        for tokens in output[:, inputs["input_ids"].shape[1] :].tolist():
            end = next((i for i, token in enumerate(tokens) if token in self.ends), None)
            choices.append(Choice(self.tokenizer.decode(tokens[:end], skip_special_tokens=True).strip(), end is None))
        return choices
