"""The settings and results published in the LUAD study. None was measured by oncobench."""

from oncobench.algorithms.featurizers.panel import LITERATURE_GENES
from oncobench.studies.comparison import PublishedValue

# From the author's code. They were selected on all of TCGA, so no nested run may use them.
FREQUENT_GENES = (
    "TTN MUC16 RYR2 CSMD3 USH2A ZFHX4 XIRP2 FLG SPTA1 FAT3 CSMD1 MUC17 PCDH15 ZNF536 PCLO RYR3 "
    "PAPPA2 ANK2 AHNAK2 ADAMTS12 APOB NAV3 COL11A1 DNAH9 TNR RYR1 CACNA1E FAT4 RP1L1 DMD HMCN1 RELN"
)
LITERATURE_PANEL = LITERATURE_GENES.split()
PANEL = (*LITERATURE_PANEL, *FREQUENT_GENES.split())
NB_FEATURE_COUNT, PCA_VARIANCE, DEVELOPMENT_SET_SIZE, EPOCH_COUNT = 25, 0.9, 50, 500
SVM_OPTIONS = "C=5:gamma=0.04"
NETWORK_OPTIONS = "activation=sigmoid:batch=50:rate=0.1:optimizer=sgd:decay=0"

FREQUENT_GENE_COUNT = PublishedValue(32, "count")
COMPONENT_COUNTS = {
    ("gene-counts", "PCA"): PublishedValue(49, "count"),
    ("gene-effects", "PCA"): PublishedValue(138, "count"),
    ("gene-counts", "NB + PCA"): PublishedValue(19, "count"),
}
UNREDUCED_TRAINING_ACCURACY = PublishedValue(0.8, text="over 80%")
TYPICAL_TEST_ACCURACY = PublishedValue(0.55, text="55–60%")
BEST_TEST_ACCURACY = PublishedValue(0.6, text="60%")
GENE_NET_TRAINING_ACCURACY = PublishedValue(0.758)
GENE_NET_TEST_ACCURACY = PublishedValue(0.694)
GENE_NET_AUC = PublishedValue(0.679, "auc")
# The study writes the last as "NAV".
SELECTED_GENES = ("ZMYND10", "SMARCA4", "NAV3")
PATH_GENES = ("ZMYND10", "STK11")
