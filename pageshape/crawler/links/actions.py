"""Links that would do something to a signed-in user's account or content, were they followed."""

from __future__ import annotations

import re
from urllib.parse import unquote

from pageshape.core import urls
from pageshape.core.items import ICON

_VERBS = re.compile(
    r"""(?:log|sign)\s?(?:out|off)|end\ssession|del(?:ete)?|remove|destroy|(?:un)?trash|bin|power\ssettings\snew|exit\sto\sapp|erase|purge|drop|discard|wipe|empty|clear
    |un(?:publish|subscribe|install|approve|follow|link)|deactivate|disable|revoke|cancel|reset|spam|ban|toggle|revert|rollback
    |abmelden|ausloggen|l(?:ö|oe)schen|entfernen|d[ée]connexion|d[ée]connecter|supprimer|cerrar\ssesi[oó]n|salir|eliminar?
    |borrar|sair|excluir|esci|uitloggen|afmelden|verwijder(?:en)?|wyloguj|çıkış|sil|logga\sut|logg?\su[dt]|odhlásit|keluar|hapus
    |usuń|выйти|выход|удалить""",
    re.VERBOSE,
)
_UNSPACED_VERBS = re.compile("ログアウト|削除|退出|注销|登出|删除|로그아웃|삭제")
_NAME = re.compile(
    rf"(?:(?:{_VERBS.pattern})(?:\s\w+){{0,2}}|(?:\w+\s){{1,2}}(?:{_VERBS.pattern}))(?:\s\d+)?", re.VERBOSE
)
# As a link's text: an order of any length, or the answer to "are you sure?".
_ORDER = re.compile(
    r"(?:(?:log|sign) ?(?:out|off)|delete|remove|unpublish) .*|yes(?: \w+){0,3}|confirm|ja|oui|sí"
)
_HARMLESS_ICON = re.compile(
    r"[‹›«»←→<>✎✏]|\.(?:jpe?g|webp|avif)\b"
    r"|(?<![a-z])(?:pen(?:cil)?|edit|eye|view|search|home|house|logo|thumb\w*|chevron|angle|next|prev\w*)(?![a-z])",
    re.IGNORECASE,
)
_RUN_TOGETHER = re.compile(r"(?:\w{0,12}log(?:out|off)|(?:delete|remove)(?!d|s$)\w{1,12})")
_LONGEST_LABEL = 20  # characters, in a script without spaces


def is_action(url: str, text: str = "") -> bool:
    """Return True if a link's text, or a piece of its URL, is a few words that begin or end with such a verb.

    A URL with a form's token is one too: only what changes something needs that. So is any icon that is not
    known to be harmless, as there is no end to the ways of drawing a bin.

    >>> [is_action(f"https://a.example/{rest}") for rest in ("users/sign_out", "post.php?action=trash", "7/deleteItem")]
    [True, True, True]
    >>> is_action("https://a.example/blog/how-to-delete-a-branch", "How to delete a branch"), is_action("/x", "Log out")
    (False, True)
    """
    if text.startswith(ICON.strip()) and not _HARMLESS_ICON.search(text):
        return True
    pieces = re.split(r"[/?&;=#]|\.\w{2,4}(?=$|[?#])", unquote(url[len(urls.origin(url)) :]))
    names = [
        " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", one))).lower()
        for one in (*pieces, text)
    ]
    return (
        bool(_ORDER.fullmatch(names[-1]))
        or any(_NAME.fullmatch(name) or _RUN_TOGETHER.fullmatch(name) for name in names)
        or bool(len(text) <= _LONGEST_LABEL and _UNSPACED_VERBS.search(text))
        or urls.has_form_token(url)
    )
