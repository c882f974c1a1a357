"""Finds the products whose teaching would save the most taps, and those that get confused."""

import numpy as np

from kiosk.domain.examples import AdviceReason, TeachingAdvice
from kiosk.domain.organic import get_conventional_plu
from kiosk.domain.recognition import find_indistinguishable_products
from kiosk.vision.class_index import ClassIndex
from kiosk.vision.gallery import count_confusions
from kiosk.vision.varieties import MAX_CONFUSION_RATE, MIN_EXAMPLE_COUNT

MAX_ADVICE_COUNT = 30
"""For each reason."""


def list_teaching_advice(class_index: ClassIndex) -> list[TeachingAdvice]:
    """Return the advice in order of urgency."""
    products = class_index.catalogue.by_plu
    unidentified = [
        TeachingAdvice(products[plu], AdviceReason.UNIDENTIFIED)
        for plu in class_index.unidentified_plu_codes
    ]
    sections = unidentified, _list_confusions(class_index), _list_untaught_products(class_index)
    return [advice for section in sections for advice in section[:MAX_ADVICE_COUNT]]


def _list_confusions(class_index: ClassIndex) -> list[TeachingAdvice]:
    """Return the pairs of products whose approved examples cross-validation mixes up."""
    examples = [
        (product, embeddings)
        for plu, embeddings in class_index.approved_gallery.embeddings_by_plu.items()
        if len(embeddings) > 1 and (product := class_index.catalogue.by_plu.get(plu))
    ]
    if not examples:
        return []
    products, groups = zip(*examples, strict=True)
    counts, sizes = count_confusions(groups), np.array([len(group) for group in groups])
    rates = np.triu(counts + counts.T) / (sizes[:, None] + sizes)
    pairs = sorted(np.argwhere(rates > MAX_CONFUSION_RATE), key=lambda pair: -rates[*pair])
    return [
        TeachingAdvice(products[first], AdviceReason.CONFUSED, other_product=products[second])
        for first, second in pairs
        if get_conventional_plu(products[first].plu) != get_conventional_plu(products[second].plu)
    ]


def _list_untaught_products(class_index: ClassIndex) -> list[TeachingAdvice]:
    """Return the products that customers select by hand, and their untaught varieties."""
    catalogue, approved = class_index.catalogue, class_index.approved_gallery.embeddings_by_plu
    selections = class_index.customer_gallery.embeddings_by_plu
    advice_by_plu: dict[str, TeachingAdvice] = {}
    for plu in sorted(selections, key=lambda plu: -len(selections[plu])):
        if not (selected_product := catalogue.by_plu.get(plu)):
            continue
        varieties = find_indistinguishable_products(selected_product.effective_kind, catalogue)
        for product in (selected_product, *varieties):
            has_twin = any(
                other is not product
                and get_conventional_plu(other.plu) == get_conventional_plu(product.plu)
                for other in varieties
            )
            # A pair of twins is always asked about, so it is worth teaching only beside others.
            is_futile = has_twin and len(varieties) == 2
            is_taught = len(approved.get(product.plu, ())) >= MIN_EXAMPLE_COUNT
            if not (is_futile or is_taught or product.plu in class_index.unidentified_plu_codes):
                count = len(selections.get(product.plu, ()))
                reason = AdviceReason.OFTEN_SELECTED if count else AdviceReason.UNTAUGHT_VARIETY
                advice_by_plu.setdefault(product.plu, TeachingAdvice(product, reason, count))
    return list(advice_by_plu.values())
