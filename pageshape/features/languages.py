"""Stop words, and which language a page is in.

The lists hold function words only. They are kept here, not taken from a package, because they
decide which terms are stored, and that must not change with a dependency.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

_LISTS = {
    "en": """a about above after again all also am an and any are as at be because been before being
        below between both but by can could d did do does doing don down during each few for from
        further had has have having he her here hers him his how i if in into is it its itself just
        ll m may me more most must my no nor not now of off on once only or other our ours out over
        own re s same shall she should so some such t than that the their theirs them then there
        these they this those through to too under until up us ve very was we were what when where
        which while who whom why will with would you your yours http https www com html nbsp""",
    "de": """aber als am an auch auf aus bei bis das dass dem den der des die diese dieser durch ein
        eine einem einen einer er es für hat haben ich ihr ihre im in ist kann man mehr mit nach
        nicht noch nur oder sein sich sie sind so über um und uns vom von vor war was wenn werden
        wie wir wird zu zum zur""",
    "fr": """à au aux avec c ce ces cette d dans de des du elle en est et être il ils j je l la le
        les leur mais même n ne nos notre nous on ont ou par pas plus pour qu que qui s sa se ses
        son sont sur tout un une vos votre vous y""",
    "es": """a al como con cuando de del desde el en entre es esta este fue ha hay la las le lo los
        más me muy no o para pero por que qué se ser si sin sobre son su sus también todo tu un una
        y ya""",
    "it": """a ai al alla anche che chi ci come con da dal dei del della delle di e è gli ha i il in
        l la le lo ma nel nella non o per più questo se si sono su sul tra un una""",
    "pt": """a ao aos as com como da das de do dos e é ela ele em foi isso já mais mas na não nas no
        nos o os ou para pela pelo por que são se sem ser seu sua também um uma você""",
    "nl": """aan al als bij dan dat de deze die dit door een en er heeft het hij ik in is je maar
        meer met naar niet nog of om onze ook op over te tot u uit van voor wat we wordt zijn""",
    "sv": """alla att av de den det detta du där efter eller en ett från för har i inte jag kan med
        men när och om på sig som så till var vi är""",
    "da": """af at blev de den der det du efter eller en er et for fra har hvad hvis i ikke jeg kan
        med men og om på sig som så til ud var vi""",
    "no": """at av ble de den det du eller en er et etter for fra har hva i ikke jeg kan med men og
        om på seg som så til ut var vi å""",
    "fi": """ei että he hän ja jo joka jos kanssa kuin kun me minä mitä mutta myös niin nyt ole oli
        on ovat se sen sitä tai tämä vain voi""",
    "pl": """a aby ale by być co czy dla do i ich jak jest już na nie o od oraz po przez się są tak
        to tym w z za ze że""",
    "ru": """а без бы был была было в во вы да для до его ее если же за и из или их к как мы на не
        нет но о об он она они от по при с со так то у уже что это я""",
    "tr": """ama bir bu çok da daha de değil en gibi her için ile ise kadar ki mi ne o olan olarak
        sonra var ve veya ya""",
    "id": """ada adalah akan anda atau dalam dan dari dengan di ini itu juga kami ke oleh pada
        sebagai tidak untuk yang""",
    "ar": "أن أو إلى التي الذي بعد عن على في كان كل لا ما مع من هذا هذه هو و",
}
STOP_WORDS = {language: frozenset(words.split()) for language, words in _LISTS.items()}


_TELLING = frozenset(word for words in STOP_WORDS.values() for word in words if len(word) > 1)


def language_of(declared: str, words: Sequence[str]) -> str:
    """The declared language, unless the words clearly say otherwise. Empty if nothing tells.

    >>> language_of("en-US", "das ist nicht der Text und wir sind auch nicht die".split())
    'de'
    """
    code = declared.strip().lower().replace("_", "-").partition("-")[0]
    code = {"nb": "no", "nn": "no"}.get(code, code) if code.isalpha() and len(code) < 4 else ""
    counts = Counter(words)
    present = counts.keys() & _TELLING
    hits = {language: sum(counts[word] for word in stops & present) for language, stops in STOP_WORDS.items()}
    best = max(hits, key=hits.__getitem__)
    if code and code not in hits:
        return best if hits[best] > max(5, len(words) // 5) else code
    return best if hits[best] > 2 * hits.get(code, 0) + (4 if code else 1) else code
