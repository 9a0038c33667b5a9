// Reads a page whose scripts are running. It has a world of its own, which those can neither see nor change.
// scripted_page.py calls the steps.
globalThis.steps = (() => {
  const links = new Map();  // their texts, by URL, of all that have been in the page at any time
  const pause = ms => new Promise(resolve => setTimeout(resolve, ms));
  const frame = () => Promise.race([new Promise(requestAnimationFrame), pause(200)]);
  const selectAll = (root, selector) => [...(root === document ? Document : DocumentFragment).prototype.querySelectorAll.call(root, selector)];
  const everything = (root = document) => selectAll(root, '*').flatMap(
    one => one.shadowRoot instanceof ShadowRoot ? [one, ...everything(one.shadowRoot)] : one);
  // As navigation.py names a link: by its words, or else by its icon's markup.
  const label = element => {
    const text = element.innerText?.trim() ?? '', inner = [...element.querySelectorAll('*')].slice(0, 2).reverse().concat(element);
    const stated = names => inner.flatMap(one => names.map(name => one.getAttribute(name)?.slice(-40))).filter(Boolean);
    const name = /[\p{L}\d]/u.test(text) ? text : stated(['aria-label', 'title', 'alt'])[0];
    return (name ?? ['[icon]', text, ...stated(['class', 'src', 'data-testid', 'rel'])].join(' ')).slice(0, 100);
  };
  const noteLinks = () => {
    for (const one of everything())
      if (one instanceof HTMLAnchorElement && one.href && !links.has(one.href)) links.set(one.href, [label(one), one.relList.contains('nofollow')]);
  };

  // The window, or the panel that an application scrolls in its place.
  const scroller = () => {
    const page = document.scrollingElement ?? document.documentElement;
    if (!page || page.scrollHeight > innerHeight + 50) return page;
    const panels = everything().filter(one => one.scrollHeight > one.clientHeight + 50 && one.clientHeight > innerHeight / 3
      && /auto|scroll/.test(getComputedStyle(one).overflowY));
    return panels.sort((a, b) => b.clientWidth - a.clientWidth)[0] ?? page;
  };
  const scrollTo = (panel, top) => panel?.scrollTo({top, behavior: 'instant'});

  const written = rule => rule.selectorText === 'pageshape-source'
    ? decodeURIComponent(rule.style.getPropertyValue('--css').slice(1, -1)) : rule.cssText;
  const rulesOf = sheet => { try { return [...sheet.cssRules]; } catch { return []; } };  // another origin's are closed
  // Its own text stays if its rules do, because the browser's spelling of some loses a part.
  const cssOf = (sheet, text = '') => {
    const served = new CSSStyleSheet();
    served.replaceSync(text);
    const original = new Set(rulesOf(served).map(written)), live = rulesOf(sheet).filter(rule => !rule.styleSheet).map(written);
    const added = live.filter(rule => !original.has(rule));
    const isKept = new Set(live).size - new Set(added).size === original.size;
    return isKept ? [text, ...added].join('\n').trim() : rulesOf(sheet).map(written).join('\n');
  };
  const styleElement = (inert, css, root) => Object.assign(inert.createElement('style'), {
    textContent: (root === document ? css : `@scope { ${css.replaceAll(':host', ':scope')} }`).replace(/<\/(?=style)/gi, '<\\/'),
  });

  // The copy is what is drawn: a shadow tree stands for its host's children, and a slot for what it shows.
  const copy = (node, inert) => {
    if (node.localName === 'noscript') return [];
    const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    const children = [...(assigned.length ? assigned : (node.shadowRoot ?? node).childNodes)].flatMap(child => copy(child, inert));
    if (node instanceof HTMLSlotElement) return children;
    const twin = inert.importNode(node, false), more = [];
    if (node instanceof HTMLAnchorElement && /\?.*[^ -~]/.test(node.getAttribute('href') ?? ''))
      twin.setAttribute('href', node.href);  // its query is in the page's encoding
    if (node.nodeType === Node.ELEMENT_NODE && node.getAttribute('form') === '') twin.removeAttribute('form');
    children.forEach(child => Node.prototype.appendChild.call(twin, child));
    if (node.sheet instanceof CSSStyleSheet) {
      const root = node.getRootNode(), kept = rulesOf(node.sheet).filter(rule => rule.selectorText === 'pageshape-source');
      if (node.sheet.disabled) twin.setAttribute('media', 'not all');
      else if (node.localName === 'style') twin.textContent = styleElement(inert, cssOf(node.sheet, node.textContent), root).textContent;
      else if (kept.length) more.push(styleElement(inert, kept.map(written).join('\n'), root));
    }
    const root = node === document.head ? document : node.shadowRoot;
    for (const sheet of root?.adoptedStyleSheets ?? []) if (!sheet.disabled) twin.append(styleElement(inert, cssOf(sheet), root));
    return [twin, ...more];
  };

  // What looks like a link to a visitor and has no address of its own. Nothing that sends or fills in a form is one.
  const clickables = () => everything().filter(one => {
    if (!(one instanceof HTMLElement) || one instanceof HTMLFormElement || one.closest('form, label, summary, select, input')) return false;
    const href = one.closest('a[href]')?.getAttribute('href');
    if (href !== undefined && !/^(#!?|javascript:.*|)$/is.test(href.trim())) return false;
    const points = element => element && getComputedStyle(element).cursor === 'pointer';
    return one.checkVisibility() && (one.matches('a, button, [role=link], [role=tab], [onclick], [data-href]') || (points(one) && !points(one.parentElement)));
  });

  return {
    // Its number of elements, and the characters that it shows.
    measure() {
      const all = everything(), shadowed = all.flatMap(one => one.shadowRoot instanceof ShadowRoot ? [...one.shadowRoot.children] : []);
      const shown = [document.body, ...shadowed.filter(one => one.checkVisibility())];
      return [all.length, shown.reduce((sum, one) => sum + (one?.innerText?.trim().length ?? 0), 0)];
    },

    // Goes down by up to so many windows, and from there to the end. Returns whether it has moved.
    async scrollDown(windows) {
      const panel = scroller(), start = panel?.scrollTop;
      for (let step = 1, before = -1; panel && panel.scrollTop > before && step <= windows; step++) {
        noteLinks();
        before = panel.scrollTop;
        scrollTo(panel, step < windows ? before + 0.9 * Math.min(panel.clientHeight, innerHeight) : panel.scrollHeight);
        await frame();
        await frame();
      }
      return panel?.scrollTop !== start;
    },

    async serialise(url) {
      noteLinks();
      scrollTo(scroller(), 0);
      await frame();
      await frame();
      unshadow();
      // A router may have changed the address that relative links start from.
      if (location.href.split('#')[0] !== url && !document.querySelector('base[href]'))
        document.head?.append(Object.assign(document.createElement('base'), {href: location.href}));
      const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : '';
      const inert = document.implementation.createHTMLDocument('');
      return doctype + (document.documentElement ? copy(document.documentElement, inert)[0].outerHTML : '');
    },

    links: () => [...links].map(([url, [text, isNofollow]]) => [url, text, isNofollow]),

    // Clicks up to so many, and returns where each would have led, and how many were not tried. The page has no network by now.
    async click(most, milliseconds) {
      const found = [], deadline = Date.now() + milliseconds;
      let all = clickables(), text = '', place = 0;
      const count = all.length;
      navigation.addEventListener('navigate', event => {
        if (!event.formData && event.navigationType !== 'reload') found.push([event.destination.url, text]);
        event.preventDefault();
      });
      for (; place < Math.min(count, most) && Date.now() < deadline; place++) {
        if (!all[place]?.isConnected) {  // a router has shown another view all the same
          dispatchEvent(new PopStateEvent('popstate', {state: history.state}));
          await pause(50);
          all = clickables();
        }
        if (!all[place]) continue;
        text = label(all[place]);
        const anchor = all[place].closest('a[href]');
        if (anchor?.protocol === 'javascript:') anchor.href += '%0A;void 0';  // any other value would replace the page
        all[place].click();
        await pause(5);
        noteLinks();  // a tab's last only until the next is opened
      }
      return [found, found.length ? count - place : 0];
    },
  };
})();
