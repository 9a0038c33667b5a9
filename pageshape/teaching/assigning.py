"""Giving a page its category: by its label, else by its template's verdict, else by the model alone."""

from __future__ import annotations

import json
from dataclasses import dataclass, field

import numpy as np

from pageshape.classifier import sites
from pageshape.classifier.learner import PageClassifier
from pageshape.classifier.pooling import Evidence, Kinds, Verdict, folder_of
from pageshape.classifier.prediction import Prediction
from pageshape.core import urls
from pageshape.similarity import shapes
from pageshape.store import verdicts
from pageshape.store.connection import Store
from pageshape.store.pages import Assignment, StoredPage
from pageshape.store.verdicts import Voter

_RANKED_ABOVE = 0.015  # closeness; farther categories are not kept for search
_EVIDENCE_ABOVE, _MAX_EVIDENCE = 0.02, 4


@dataclass
class Assigner:
    """For one state of the database: it remembers the verdicts that it has read."""

    model: PageClassifier
    store: Store | None
    version: int | None = None
    _verdicts: dict[int, Verdict] = field(default_factory=dict)

    def __post_init__(self) -> None:
        kinds = {str(name): kind for name, kind in self.model.state.kinds.items()}
        self.kinds = Kinds(
            alone={name for name, kind in kinds.items() if kind.stands_alone},
            fronts={name for name, kind in kinds.items() if kind.is_front},
            catch_alls={name for name, kind in kinds.items() if kind.is_catch_all},
        )
        self._rest = {name for name, kind in kinds.items() if kind.is_rest}

    def overrule(self, verdict: Verdict, own: Evidence, url: str, pools: bool) -> tuple[str, float] | None:
        return verdict.overrule(
            own, self.kinds, pools, _is_inner(url), folder_of(url) if verdict.folders else ""
        )

    def decide(self, verdict: Verdict, own: Evidence, row: Voter | StoredPage) -> tuple[str, float]:
        """Return the category and confidence of a stored page that has no label."""
        return self.overrule(verdict, own, row.url, row.pools) or next(iter(own.items()))

    def verdict(self, template: int | None) -> Verdict:
        if template is None or self.store is None:
            return Verdict()
        if template not in self._verdicts:
            self._verdicts[template] = Verdict(**verdicts.get(self.store, template)).within(
                self.model.categories
            )
        return self._verdicts[template]

    def adopt(self, template: int, verdict: Verdict) -> Verdict:
        """Go by a verdict that has not been saved yet."""
        self._verdicts[template] = verdict.within(self.model.categories)
        return self._verdicts[template]

    def assign(
        self,
        url: str,
        prediction: Prediction,
        label: str | None,
        verdict: Verdict,
        pools: bool,
        before: StoredPage | None = None,
    ) -> Assignment:
        """Give a page its category, and say whether it is still to be read within its site.

        `before` is the page as it is stored. If that was read so, this is too: the verdict rests on it.
        """
        names, own = prediction.categories, evidence_of(prediction)
        is_labelled = label is not None and label in names
        overruled = (label, 1.0) if is_labelled else self.overrule(verdict, own, url, pools)
        chosen, closeness = prediction.nearest, prediction.closeness
        confidence, unsure = own[names[chosen]], prediction.unsure
        if overruled:
            chosen, confidence = names.index(overruled[0]), overruled[1]
            unsure = confidence < self.model.unsure_below
            closeness = np.minimum(closeness, 1 - confidence)
            closeness[chosen] = max(confidence, closeness.max() + 0.01)
        is_far = prediction.fits_none and (unsure or not overruled)
        # A front page is one of a kind, so the rest of its site would only mislead.
        waits = pools and prediction.is_close and _is_inner(url) and sites.can_read(self.model)
        waits = waits and (not verdict.is_settled or (before is not None and before.site_size is not None))
        ranked = {chosen, *np.flatnonzero(closeness > _RANKED_ABOVE).tolist()}
        return Assignment(
            category=names[chosen],
            confidence=confidence,
            unsure=unsure,
            fits_no_kind=not is_labelled and (is_far or names[chosen] in self._rest),
            labelled=is_labelled,
            model_version=self.version,
            evidence=json.dumps(own, separators=(",", ":"), ensure_ascii=False),
            shape=prediction.shape,
            shape_key=shapes.key(prediction.shape) if prediction.shape else None,
            pools=pools,
            site_size=0 if waits else None,
            scores=tuple((names[k], round(float(closeness[k]), 5)) for k in ranked),
            **prediction.parts(chosen),
        )


def _is_inner(url: str) -> bool:
    return urls.is_web(url) and not urls.is_entry(url)


def evidence_of(prediction: Prediction) -> Evidence:
    order = np.argsort(prediction.distances, kind="stable")[:_MAX_EVIDENCE].tolist()
    shares = [(prediction.categories[k], float(prediction.probabilities[k])) for k in order]
    return {
        name: round(share, 4) for name, share in shares if share > _EVIDENCE_ABOVE or name == shares[0][0]
    }
