// Puts a page whose scripts are off into the state in which a visitor would find it.
// tab.py calls the steps in turn.
({
  // Stylesheets and images that a script would have switched on. Says whether there were any.
  activate() {
    const curtain = document.querySelector('style[data-pageshape-curtain]');
    let started = Boolean(curtain);
    curtain?.remove();
    for (const link of document.querySelectorAll('link[onload], link[integrity]')) {
      if (!link.relList.contains('stylesheet') && !(link.as === 'style' && link.hasAttribute('onload'))) continue;
      const twin = Object.assign(document.createElement('link'), {rel: 'stylesheet', href: link.href});
      if (!link.hasAttribute('onload')) Object.assign(twin, {rel: link.rel, media: link.media});
      link.replaceWith(twin);
      started = true;
    }
    for (const image of document.querySelectorAll('img:is([data-src], [data-lazy-src], [data-original])')) {
      if (image.naturalWidth > 32 && !image.src.startsWith('data:')) continue;
      image.removeAttribute('srcset');
      image.src = image.dataset.src ?? image.dataset.lazySrc ?? image.dataset.original;
      started = true;
    }
    return started;
  },

  // Returns the images that could not be had, as [URL, top, area].
  tidy({width, screen, maxHeight, missing, leastArea}) {
    const GREY = '#b9bfc8';
    const force = (element, name, value) => element.style?.setProperty(name, value, 'important');
    const root = document.documentElement, body = document.body ?? root;
    for (const one of [root, body]) if (getComputedStyle(one).display === 'none') force(one, 'display', 'block');

    // All is read before anything is changed, so that the page is laid out once.
    const changes = [], absent = [], lacking = new Set(missing);
    let textLength;
    const allText = () => textLength ??= body.innerText?.length ?? 0;
    const CONSENT = /cookie|consent|gdpr|onetrust|didomi|usercentrics|truste|sp_message|\bcmp|privacy/i;
    const isOverlay = (element, style, box) => {
      const floats = style.position === 'fixed' || element.localName === 'dialog';
      const name = `${element.id} ${element.getAttribute('class')} ${element.ariaLabel}`;
      if (!floats && !(CONSENT.test(name) && /banner|notice|bar\b|popup|modal|dialog/i.test(name))) return false;
      const text = element.innerText ?? '';
      if (element === body || element === root || (text.length > Math.max(600, 0.6 * allText()) && !CONSENT.test(name))) return false;
      if (text.length && text.length === allText()) return false;  // it is all that there is
      if (/cookie/i.test(text) && text.length < 4000 && element.querySelectorAll('a').length < 12) return true;
      if (!floats) return false;
      const isInFront = parseInt(style.zIndex) > 0 || element.contains(document.elementFromPoint(width / 2, screen / 2));
      const covers = box.width > 0.9 * width && box.height > 0.9 * screen && isInFront;
      return covers || CONSENT.test(name) || /modal|popup|lightbox|paywall/i.test(name)
        || element.matches('dialog, [role$=dialog], [aria-modal=true]');
    };
    // Where neither markup nor CSS gives a size, the name and the room that there is have to tell.
    const sizeOf = (image, style) => {
      const [wide, high] = ['width', 'height'].map(name => +(image.getAttribute(name) ?? '').replace('px', '') || 0);
      if (wide || high) return [wide || 1.5 * high, high || wide / 1.5];
      const name = `${image.getAttribute('src')?.split('/').pop()} ${image.className} ${image.parentElement.className}`;
      if (/logo|brand/i.test(name)) return [140, 40];
      if (/spacer|pixel|blank|clear|1x1/i.test(name) || !image.getAttribute('src')) return [1, 1];
      let holder = image.parentElement;
      while (!holder.clientWidth && holder.parentElement) holder = holder.parentElement;
      const isInText = style.display === 'inline' && [...image.parentElement.childNodes].some(
        node => node.nodeType === Node.TEXT_NODE && node.data.trim());
      if (isInText || /icon|avatar|flag|badge|arrow/i.test(name)) return [24, 24];
      if (/\.(gif|svg)\b/i.test(name)) return [24, 24, leastArea];  // likely an icon, yet worth asking for
      const fitted = Math.min(holder.clientWidth, 320);
      return [fitted, fitted / 1.6];
    };
    const visit = element => {
      const style = getComputedStyle(element);
      if (style.display === 'none') return;
      const box = element.getBoundingClientRect();
      if (isOverlay(element, style, box)) return changes.push(() => force(element, 'display', 'none'));
      if (box.top > maxHeight) return;
      // What takes up room and cannot be seen is waiting for a script to fade it in.
      const inFlow = style.position === 'static' || style.position === 'relative';
      if (inFlow && box.width > 100 && (box.height > 40 || element === body || element === root)) {
        if (style.opacity === '0') changes.push(() => force(element, 'opacity', '1'));
        const above = element.parentElement && getComputedStyle(element.parentElement).visibility;
        if (style.visibility === 'hidden' && above !== 'hidden') changes.push(() => force(element, 'visibility', 'visible'));
      }
      if (element.localName === 'img' && !element.naturalWidth) {
        const [wide, high, worth = 0] = sizeOf(element, style).map(Math.ceil), url = element.currentSrc || element.src;
        const isShown = element.checkVisibility({visibilityProperty: true});
        if (isShown) absent.push([url, box.top, Math.max(wide * high, worth, box.width * box.height)]);
        changes.push(() => {
          if (element.parentElement.localName === 'picture')
            element.parentElement.querySelectorAll('source').forEach(source => source.remove());
          element.removeAttribute('srcset');
          element.src = `data:image/svg+xml,${encodeURIComponent(
            `<svg xmlns="http://www.w3.org/2000/svg" width="${wide}" height="${high}"/>`)}`;
          if (wide > 4 && high > 4) force(element, 'background-color', GREY);
          force(element, 'opacity', '1');
        });
      }
      const backdrop = /url\("(.*?)"\)/.exec(style.backgroundImage)?.[1];
      if (lacking.has(backdrop)) {
        absent.push([backdrop, box.top, box.width * box.height]);
        if (/cover|100%/.test(style.backgroundSize) && element !== body && box.height < 2 * screen)
          changes.push(() => force(element, 'background-color', '#8d949e'));
      }
      if (element.localName !== 'svg') for (const child of element.children) visit(child);
    };
    visit(root);
    changes.forEach(change => change());
    // An overlay often locks the page behind it.
    for (const one of [root, body]) {
      const style = getComputedStyle(one);
      if (style.position === 'fixed') force(one, 'position', 'static');
      if (style.overflowY === 'hidden' && one.scrollHeight > one.clientHeight + 50) force(one, 'overflow', 'visible');
    }
    return absent;
  },

  // A screenshot lays out and paints the whole page again, so what lies far below it is taken away first.
  trim(line) {
    const below = [], holders = new Map();
    const visit = element => {
      const box = element.getBoundingClientRect();
      if (box.bottom < line || element.localName === 'tr') return;  // rows decide the widths of their columns
      if (box.top < line) return [...element.children].forEach(visit);
      below.push(element);
      holders.set(element.parentElement, element.parentElement.getBoundingClientRect().height);
    };
    for (const child of document.body?.children ?? []) visit(child);
    for (const [holder, height] of holders) holder.style?.setProperty('min-height', `${height}px`);
    below.forEach(element => element.remove());
  },
})
