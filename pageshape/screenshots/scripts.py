"""Waiting for a page's scripts, and taking the document that they built."""

from __future__ import annotations

import asyncio
import time
from typing import Any

from pageshape.screenshots.guard import RequestGuard

_QUIET_SECONDS = 0.5
_TIMER_SECONDS = 3.0  # for what is drawn later, with no request
STALL_SECONDS = 10.0  # for a slow request of a page that has something to show
_LEAST_TEXT = 40  # characters
_MEASURE = """() => {
    let elements = 0, characters = document.body?.innerText.trim().length ?? 0;
    const count = root => root.querySelectorAll('*').forEach(element => {
        elements++;
        if (!element.shadowRoot) return;
        for (const child of element.shadowRoot.children)
            characters += child.checkVisibility() ? child.innerText?.trim().length ?? 0 : 0;
        count(element.shadowRoot);
    });
    count(document);
    return [elements, characters];
}"""
# The copy is what is drawn: a shadow tree stands for its host's children, and a slot for what it shows.
# Rules that scripts have added are written out, so that the copy can be drawn with scripts off.
# A router may have changed the address that relative links start from, and queries are in the page's encoding.
_SERIALISE = """url => {
    const inert = document.implementation.createHTMLDocument('');
    const shown = node => {
        const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
        return assigned.length ? assigned : (node.shadowRoot ?? node).childNodes;
    };
    const rules = (sheet, root) => {
        const css = [...sheet.cssRules].map(rule => rule.cssText).join('\\n').replaceAll('</', '<\\\\/');
        return root === document ? css : `@scope { ${css.replaceAll(':host', ':scope')} }`;
    };
    const copy = node => {
        if (node.localName === 'noscript') return [];
        const children = [...shown(node)].flatMap(copy);
        if (node instanceof HTMLSlotElement) return children;
        const twin = inert.importNode(node, false);
        if (node instanceof HTMLAnchorElement && /\\?.*[^ -~]/.test(node.getAttribute('href') ?? ''))
            twin.setAttribute('href', node.href);
        children.forEach(child => twin.appendChild(child));
        if (node instanceof HTMLStyleElement && node.sheet && (node.getRootNode() !== document || !node.textContent))
            twin.textContent = rules(node.sheet, node.getRootNode());
        const root = node === document.head ? document : node.shadowRoot;
        for (const sheet of root?.adoptedStyleSheets ?? [])
            twin.append(Object.assign(inert.createElement('style'), {textContent: rules(sheet, root)}));
        return [twin];
    };
    if (location.href.split('#')[0] !== url && !document.querySelector('base[href]'))
        document.head?.append(Object.assign(document.createElement('base'), {href: location.href}));
    const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : '';
    return doctype + (document.documentElement ? copy(document.documentElement)[0].outerHTML : '');
}"""


async def wait_until_quiet(page: Any, guard: RequestGuard, delay: float, seconds: float) -> None:
    """Wait until the page has stopped asking and growing. An empty one is given longer."""
    started = grew_at = time.monotonic()
    most = 0
    while not guard.moved_to and (now := time.monotonic()) < started + seconds:
        elements, characters = await page.evaluate(_MEASURE)
        quiet = now - guard.active_at
        if elements > most and quiet < _TIMER_SECONDS:
            most, grew_at = elements, now
        is_empty = characters < _LEAST_TEXT
        if guard.open:
            if not is_empty and quiet > STALL_SECONDS + delay:
                return
        elif min(quiet, now - grew_at) > (_TIMER_SECONDS if is_empty else _QUIET_SECONDS):
            return
        await asyncio.sleep(0.1)


async def serialise(page: Any, url: str) -> str:
    return str(await page.evaluate(_SERIALISE, url))
