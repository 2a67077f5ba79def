"""The values published in the KIRC study. None was measured by oncobench.

The available transcription lacks the sizes and values of Table 2, and the content of every figure.
"""

from oncobench.studies.comparison import PublishedValue

MUTATIONS, MICROARRAY = "mutations", "microarray"
NAIVE_BAYES, TREE, SVM, NETWORK = "naive Bayes", "tree", "SVM", "network"

ALL_GENE_ACCURACIES = {
    (MUTATIONS, NAIVE_BAYES): PublishedValue(0.49, text="49%"),
    (MUTATIONS, TREE): PublishedValue(0.75),
    (MUTATIONS, SVM): PublishedValue(0.746),
    (MUTATIONS, NETWORK): PublishedValue(0.65),
    (MICROARRAY, NAIVE_BAYES): PublishedValue(0.7778),
    (MICROARRAY, TREE): PublishedValue(0.693),
    (MICROARRAY, SVM): PublishedValue(0.8056),
    (MICROARRAY, NETWORK): PublishedValue(0.818),
}
# Accuracy, its gain over clinical data alone, and the number of genes.
FORWARD_RESULTS = {
    (MUTATIONS, NAIVE_BAYES): (
        PublishedValue(0.957),
        PublishedValue(0.181, "gain"),
        PublishedValue(39, "count"),
    ),
    (MUTATIONS, SVM): (
        PublishedValue(0.923),
        PublishedValue(0.156, "gain"),
        PublishedValue(41, "count"),
    ),
    (MICROARRAY, NAIVE_BAYES): (
        PublishedValue(0.972),
        PublishedValue(0.196, "gain"),
        PublishedValue(5, "count"),
    ),
    (MICROARRAY, SVM): (
        PublishedValue(0.931),
        PublishedValue(0.164, "gain"),
        PublishedValue(3, "count"),
    ),
}
# The study gives one value per model, under both of its cohorts.
CLINICAL_ACCURACIES = {NAIVE_BAYES: PublishedValue(0.776), SVM: PublishedValue(0.767)}

TOP_GENE_COUNT = 13
OVERLAP = PublishedValue(0.65, text="over 65%")
SAME_ORDER_COUNT, IN_MRMR_COUNT, SHARED_GENE_COUNT = (
    PublishedValue(count, "count") for count in (TOP_GENE_COUNT, 11, 27)
)
# The study calls them its top 13, and lists 12. C12orf64 has since been renamed OTOGL.
GENES = (
    "ITGB1", "MAP3K2", "SPTBN2", "RABEP1", "OTOGL", "SLC12A1",
    "PIPSL", "COL17A1", "CMA1", "OR5P2", "CLCN3", "FBXL19",
)  # fmt: skip
# The clusterings of its Figures 4 and 5.
PLOTTED_CLUSTERINGS = (("k-means", 2), ("k-means", 3), ("pca/k-means", 3))
# The text gives no p-value. Interpreting its wording as 0.01 is an assumption.
SUBTYPE_P_VALUE = PublishedValue(0.01, "p", "highly significant")
