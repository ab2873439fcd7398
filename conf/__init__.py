"""The Hydra config groups, installed as ``aupt.conf``."""
