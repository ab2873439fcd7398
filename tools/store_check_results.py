"""Store the CPU's answers that ``aupt check`` compares with.

python -m tools.store_check_results

Run it after a change that is meant to alter them: to the tracker, the starter model or a learner.
"""

import torch
from safetensors.torch import save

from aupt.api.check_cases import CASES, STORED


def main() -> None:
    answers = {case.name: case.prepare(torch.device("cpu"))() for case in CASES}
    STORED.write_bytes(save({name: own.float().contiguous() for name, own in answers.items()}))


if __name__ == "__main__":
    main()
