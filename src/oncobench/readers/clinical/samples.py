"""Mapping of sample ids to patients, and selection of one sample per patient."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError
from oncobench.readers.clinical.vocabulary import PATIENT_ID_KEYS, SAMPLE_ID_KEYS
from oncobench.readers.omics.sample_types import get_tcga_sample_kind, parse_sample_kind
from oncobench.readers.tabular.cells import format_examples

_TCGA_BARCODE = re.compile(
    r"TCGA[-._]([A-Z\d]{2})[-._]([A-Z\d]{4})(?:[-._](\d\d)(?:[A-Z]?(?:[-._].*)?))?", re.IGNORECASE
)
_TARGET_BARCODE = re.compile(r"TARGET[-._]\d\d[-._][A-Z\d]{6}[-._](\d\d)")  # With TCGA's codes.
# The default kinds where most patients have no primary sample. The primary stays first, so that a
# patient's sample does not depend on the other patients.
_TUMOR_KINDS = ("primary", "metastasis", "recurrence", "model")


@dataclass(frozen=True)
class SampleIdentity:
    """The patient and sample that an id refers to.

    Attributes
    ----------
    patient : str
        Patient id.
    name : str
        Sample name, shared by its aliquots. Empty if the id names only the patient.
    kind : {"primary", "recurrence", "metastasis", "normal", "model"}
        Sample kind.
    is_kind_assumed : bool
        True if `kind` is "primary" only because nothing states it.
    """

    patient: str
    name: str = ""
    kind: str = "primary"
    is_kind_assumed: bool = False


def parse_tcga_barcode(sample_id: str) -> SampleIdentity | None:
    """Parse a TCGA barcode of any length and case, with dots, dashes or underscores.

    Parameters
    ----------
    sample_id : str
        Patient, sample or aliquot id.

    Returns
    -------
    SampleIdentity or None
        None if the id is not a TCGA barcode.
    """
    match = _TCGA_BARCODE.fullmatch(sample_id)
    if not match:
        return None
    patient = f"TCGA-{match[1]}-{match[2]}".upper()
    if not match[3]:
        return SampleIdentity(patient)
    kind = get_tcga_sample_kind(int(match[3]))
    return SampleIdentity(patient, f"{patient}-{match[3]}", kind)


def normalize_patient_id(sample_id: str) -> str:
    """Reduce a TCGA barcode to its patient.

    Parameters
    ----------
    sample_id : str
        Any id.

    Returns
    -------
    str
        The 12-character patient barcode, or `sample_id` if it is not a barcode.
    """
    return (parse_tcga_barcode(sample_id) or SampleIdentity(sample_id)).patient


@dataclass(eq=False)
class SampleIndex:
    """Joins the ids of each file to patients, and records what was excluded.

    Attributes
    ----------
    accepted_kinds : sequence of str, optional
        Sample kinds to use, in order of preference. By default primary tumors or, in a file where
        most patients have none, any tumor.
    patients : Index
        The cohort's patients.
    filtered_patients : set of str
        Patients in the clinical table who fail ``where``.
    samples : dict of str to SampleIdentity
        Registered sample ids.
    unmatched_ids : set of str
        Patients in an omics file who are not in the clinical table.
    diagnostics : list of Diagnostic
        What the readers have done or assumed so far.
    id_keys : tuple of str
        Normalized names that an id column may have.
    absence_reasons : dict of str to dict of str to str
        By block and patient, why none of the patient's samples is used.
    alternate_ids : dict of str to dict
        For each further id column of the clinical tables: the row id and sample type, by value.
    """

    accepted_kinds: Sequence[str] | None = None
    patients: pd.Index = field(default_factory=lambda: pd.Index([], dtype=object))
    filtered_patients: set[str] = field(default_factory=set)
    samples: dict[str, SampleIdentity] = field(default_factory=dict)
    unmatched_ids: set[str] = field(default_factory=set)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    id_keys: tuple[str, ...] = (*PATIENT_ID_KEYS, *SAMPLE_ID_KEYS)
    alternate_ids: dict[str, dict[str, tuple[str, str]]] = field(default_factory=dict)
    absence_reasons: dict[str, dict[str, str]] = field(default_factory=dict)
    _spellings: dict[str, set[str]] = field(default_factory=dict, init=False, repr=False)

    def add_patients(self, patients: Collection[str]) -> None:
        """Register patients of a clinical table.

        Parameters
        ----------
        patients : collection of str
            Patient ids.
        """
        self.patients = pd.Index(sorted({*self.patients, *patients}), dtype=object)
        for patient in patients:
            self._spellings.setdefault(patient.casefold(), set()).add(patient)

    def count_patients(self, sample_ids: Iterable[str]) -> int:
        """Count the patients that ids refer to, directly or through one alternate id column.

        Parameters
        ----------
        sample_ids : iterable of str
            Any ids.

        Returns
        -------
        int
        """
        ids = set(sample_ids)
        alternate_counts = (len(ids & rows.keys()) for rows in self.alternate_ids.values())
        return max(self._count_direct_matches(ids), *alternate_counts, 0)

    def register_alternate_ids(self, sample_ids: Collection[str], file_name: str) -> None:
        """Prepare the join of a file: register the id column that matches its ids best.

        Parameters
        ----------
        sample_ids : collection of str
            All ids in the file.
        file_name : str
            Name for the note.
        """
        ids = set(sample_ids)
        n_spellings = Counter(name.casefold() for name in ids)
        for name in ids:  # Where the file has both "p1" and "P1", only an exact match joins.
            if n_spellings[name.casefold()] > 1 and not parse_tcga_barcode(name):
                self.samples.setdefault(name, SampleIdentity(name))
        counts = {name: len(ids & rows.keys()) for name, rows in self.alternate_ids.items()}
        location = max(counts, key=counts.__getitem__, default="")
        n_direct = sum(self.resolve_id(name).patient in self.patients for name in ids)
        if counts.get(location, 0) <= n_direct:
            return
        for name, (row_id, sample_type) in self.alternate_ids.pop(location).items():
            if (sample := self.resolve_id(row_id)).name:
                self.samples[name] = sample
            else:
                self.add_sample(name, row_id, sample_type)
        self.diagnostics.append(Diagnostic("ids-joined", f"{file_name} is joined by {location}."))

    def _count_direct_matches(self, sample_ids: Iterable[str]) -> int:
        return len({self.resolve_id(name).patient for name in sample_ids} & set(self.patients))

    def add_sample(self, sample_id: str, patient: str, sample_type: str = "") -> None:
        """Register a row of a sample table.

        The kind comes from a TCGA barcode, else from `sample_type`, else from the suffix of an id
        such as ``P1-N`` or a TARGET barcode.

        Parameters
        ----------
        sample_id, patient : str
            Sample id and patient id.
        sample_type : str, default=""
            Free-text sample type.
        """
        sample = parse_tcga_barcode(sample_id)
        if not (sample and sample.name):
            suffix = sample_id.removeprefix(patient) if sample_id.startswith(patient) else ""
            kind = parse_sample_kind(sample_type) or parse_sample_kind(suffix.strip(" -_."))
            if not kind and (match := _TARGET_BARCODE.match(sample_id)):
                kind = get_tcga_sample_kind(int(match[1]))
            sample = SampleIdentity(
                self.resolve_id(patient).patient, sample_id, kind or "primary", kind is None
            )
        self.samples[sample_id] = sample
        self._spellings.setdefault(sample_id.casefold(), set()).add(sample_id)

    def resolve_id(self, sample_id: str) -> SampleIdentity:
        """Resolve an id to its patient and sample.

        Parameters
        ----------
        sample_id : str
            Any id.

        Returns
        -------
        SampleIdentity
            An id that is neither registered nor a TCGA barcode is taken as a patient id. Letter
            case is ignored if that leaves one known id.
        """
        if sample := self.samples.get(sample_id) or parse_tcga_barcode(sample_id):
            return sample
        if len(spellings := self._spellings.get(sample_id.casefold(), set())) == 1:
            (sample_id,) = spellings
        return self.samples.get(sample_id) or SampleIdentity(sample_id)

    def has_id(self, sample_id: str) -> bool:
        """Test whether an id belongs to a patient of the clinical table.

        Parameters
        ----------
        sample_id : str
            Any id.

        Returns
        -------
        bool
            True for patients who fail ``where`` too.
        """
        patient = self.resolve_id(sample_id).patient
        if patient in self.patients or patient in self.filtered_patients:
            return True
        return any(sample_id in rows for rows in self.alternate_ids.values())

    def select_samples(self, sample_ids: Iterable[str]) -> dict[str, str]:
        """Select one sample per patient, by kind and then by name.

        Parameters
        ----------
        sample_ids : iterable of str
            Patient, sample or aliquot ids.

        Returns
        -------
        dict of str to str
            The patient of each id that refers to a selected sample.
        """
        by_patient: dict[str, dict[str, SampleIdentity]] = defaultdict(dict)
        for sample_id in sample_ids:
            sample = self.resolve_id(sample_id)
            by_patient[sample.patient][sample_id] = sample
        kinds = self._select_kinds(s for samples in by_patient.values() for s in samples.values())
        selected: dict[str, str] = {}
        for patient, samples in by_patient.items():
            named = [sample for sample in samples.values() if sample.name]
            ranks = [
                (kinds.index(sample.kind), sample.is_kind_assumed, sample.name)
                for sample in named
                if sample.kind in kinds
            ]
            if ranks or not named:
                best_name = min(ranks)[-1] if ranks else ""
                selected |= {
                    sample_id: patient
                    for sample_id, sample in samples.items()
                    if sample.name in (best_name, "")
                }
        return selected

    def join_block(self, sample_ids: Sequence[str], block: str, file_name: str) -> dict[str, str]:
        """Select the samples of the cohort's patients, and report every other id.

        Parameters
        ----------
        sample_ids : sequence of str
            Ids in an omics file.
        block, file_name : str
            Block name and file name, for messages.

        Returns
        -------
        dict of str to str
            The patient of each id that refers to a selected sample.

        Raises
        ------
        InputError
            If no id matches a patient, or no sample is of an accepted kind.
        """
        self.register_alternate_ids(sample_ids, file_name)
        matched = [name for name in sample_ids if self.resolve_id(name).patient in self.patients]
        if not matched:
            raise self.create_mismatch_error(sample_ids, file_name)
        unmatched = {self.resolve_id(name).patient for name in sample_ids if not self.has_id(name)}
        if unmatched:
            self.unmatched_ids |= unmatched
            self.diagnostics.append(
                Diagnostic(
                    "unmatched-patients",
                    f"{block}: {len(unmatched)} patients are not in the clinical table: "
                    f"{format_examples(sorted(unmatched), 3)}.",
                    self.format_near_match_hint(sorted(unmatched)),
                )
            )
        selected = self.select_samples(matched)
        excluded = {self.resolve_id(name) for name in matched if name not in selected}
        n_excluded = Counter(sample.kind for sample in excluded)
        kinds = self._select_kinds(map(self.resolve_id, matched))
        if not selected:
            kind = n_excluded.most_common()[0][0]
            raise InputError(
                f"{file_name} has no {' or '.join(kinds)} sample. To use the others, "
                f'set keep = ["{kind}"] under [samples] in the TOML, or pass samples=["{kind}"] '
                "to cohort_from_frames."
            )
        if excluded:
            counts = ", ".join(f"{count} {kind}" for kind, count in sorted(n_excluded.items()))
            self.diagnostics.append(
                Diagnostic(
                    "samples-excluded",
                    f"{block}: samples excluded: {counts}. Each patient's first "
                    f"{' or else '.join(kinds)} sample, by name, is used.",
                )
            )
        self._record_kinds(block, selected, excluded)
        return selected

    def create_mismatch_error(self, sample_ids: Collection[str], file_name: str) -> InputError:
        """Create the error for a file that shares no id with the cohort.

        Parameters
        ----------
        sample_ids : collection of str
            Ids in the file.
        file_name : str
            Name for the message.

        Returns
        -------
        InputError
            The error, with example ids from both sides, for the caller to raise.
        """
        hint = self.format_near_match_hint(sample_ids) or (
            "If these are sample ids, give a table of samples and their patients as [samples] in "
            "the TOML."
        )
        return InputError(
            f"{file_name}: none of its ids is a patient of the cohort. It has "
            f"{format_examples(sample_ids, 3)}; the clinical table has "
            f"{format_examples(self.patients, 3)}. Ids are compared as text. {hint}"
        )

    def _select_kinds(self, samples: Iterable[SampleIdentity]) -> Sequence[str]:
        if self.accepted_kinds is not None:
            return self.accepted_kinds
        tumors = [sample for sample in samples if sample.kind in _TUMOR_KINDS]
        n_with_primary = len({sample.patient for sample in tumors if sample.kind == "primary"})
        if 2 * n_with_primary >= len({sample.patient for sample in tumors}):
            return ("primary",)
        return [kind for kind in _TUMOR_KINDS if any(sample.kind == kind for sample in tumors)]

    def _record_kinds(
        self, block: str, selected: dict[str, str], excluded: set[SampleIdentity]
    ) -> None:
        """Record why assayed patients are not in the block, and report a non-primary default."""
        patients, kinds_by_patient = set(selected.values()), defaultdict(set)
        for sample in excluded:
            if sample.patient not in patients:
                kinds_by_patient[sample.patient].add(sample.kind)
        self.absence_reasons[block] = {
            patient: f"only {' and '.join(sorted(kinds - {'normal'} or kinds))} samples"
            for patient, kinds in kinds_by_patient.items()
        }
        used = Counter(sample.kind for sample in set(map(self.resolve_id, selected)))
        if self.accepted_kinds is None and used.keys() != {"primary"}:
            counts = ", ".join(f"{count} {kind}" for kind, count in used.most_common())
            message = f"{block}: most patients have no primary sample, so these are used: {counts}."
            hint = "To choose the kinds, set `keep` under [samples] in the TOML."
            self.diagnostics.append(Diagnostic("non-primary-samples", message, hint))

    def format_near_match_hint(self, sample_ids: Iterable[str]) -> str:
        """Describe an id that Excel or R may have altered.

        Parameters
        ----------
        sample_ids : iterable of str
            Ids that match no patient.

        Returns
        -------
        str
            Empty if none resembles a patient's id.
        """
        patients = {_strip_id_formatting(patient): patient for patient in self.patients}
        for sample_id in sample_ids:
            if patient := patients.get(_strip_id_formatting(sample_id)):
                return (
                    f'"{sample_id}" is not "{patient}": if they are one patient, use one spelling '
                    '(Excel drops leading zeros; R adds an "X" and turns dashes into dots).'
                )
        return ""


def _strip_id_formatting(sample_id: str) -> str:
    return re.sub(r"^x?0*(?=\d)|[\W_]", "", sample_id.casefold())
