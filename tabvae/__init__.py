from .datasets import load_dataset
from .imputer import Imputer
from .interview import acquire
