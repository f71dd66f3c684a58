"""The defaults that the Python calls and the command line share. Reading them loads no library."""

LEARNER = "durable"
# As `encoder`, this means the learner's own: for all but CTM, one of these two.
AUTO = "auto"
ENCODER = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Their 8-bit weights run over twice as fast, for 0.002 of F1.
ENCODER_WEIGHTS = {
    ENCODER: "onnx/model_quantized.onnx",
    MULTILINGUAL_ENCODER: "onnx/model_quint8_avx2.onnx",
}
SEED = 0
# The least score of a link that is shown to a reader.
LINK_THRESHOLD = 0.4
# Steps below a root category. Further down, Wikipedia's tree wanders off the topic.
DEPTH = 2
# How many roots a search gives.
ROOTS_SHOWN = 20
# Of a sheet to label, the part that is drawn at random.
RANDOM_SHARE = 0.5
PERIOD = "year"
PROTOCOL = "all"
# In each split of the longitudinal study.
MAX_POSITIVES = 1000
