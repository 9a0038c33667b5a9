// Puts a page whose scripts are off into the state in which a visitor would find it.
// worker.py calls the steps in turn. Each reads all that it needs before it changes anything, so the page is laid out once.
(() => {
  const root = document.documentElement, body = document.body ?? root;
  const force = (element, name, value) => element.style?.setProperty(name, value, 'important');
  const isSeen = element => element.checkVisibility({visibilityProperty: true, opacityProperty: true});

  // The texts inside an element that it could show, each with its holder, and whether that is a link's.
  const textsIn = element => {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), found = [];
    for (let node; (node = walker.nextNode());) {
      const holder = node.parentElement, length = node.data.trim().length;
      if (length && !holder.closest('script, style, select, textarea, svg, title, noframes, iframe'))
        found.push({node, holder, length, isLink: Boolean(holder.closest('a[href], button'))});
    }
    return found;
  };
  const lengthOf = texts => texts.reduce((sum, text) => sum + text.length, 0);
  const ASIDE = 'nav, dialog, noscript, [role$=dialog], [role=navigation], [role=menu], [aria-modal]';
  const ownTexts = () => textsIn(body).filter(text => !text.isLink && !text.holder.closest(ASIDE));

  const loadStylesheets = () => {
    const waiting = [...document.querySelectorAll('link[onload], link[integrity]')].filter(
      link => link.relList.contains('stylesheet') || (link.as === 'style' && link.hasAttribute('onload')));
    for (const link of waiting) {
      const twin = Object.assign(document.createElement('link'), {rel: 'stylesheet', href: link.href});
      if (!link.hasAttribute('onload')) Object.assign(twin, {rel: link.rel, media: link.media});
      link.replaceWith(twin);
    }
    return waiting.length;
  };

  // A visitor sees no `noscript`. But a picture's fallback tells where its file is, and some pages are served whole in one.
  const useFallbacks = () => {
    const fallbacks = [...body.querySelectorAll('noscript')], whole = fallbacks.length && lengthOf(textsIn(body));
    const changes = fallbacks.map(fallback => {
      const spare = fallback.querySelector('img'), own = lengthOf(textsIn(fallback));
      if (own > 300 && 2 * own > whole) return () => {};
      if (!spare || own) return () => force(fallback, 'display', 'none');
      const lazy = [fallback.previousElementSibling, fallback.nextElementSibling]
        .map(one => one?.matches('img, picture') && (one.querySelector('img') ?? one)).find(Boolean);
      if (!lazy?.checkVisibility()) return () => {};
      return () => {
        for (const name of ['srcset', 'src']) lazy.setAttribute(name, spare.getAttribute(name) ?? '');
        fallback.remove();
      };
    });
    changes.forEach(change => change());
    return changes.length;
  };

  // Whatever its name, a `data-` attribute that holds a picture's address is where a script would have taken it from.
  const loadPictures = () => {
    const FILE = /^[^\s{[<"']\S*\.(?:jpe?g|png|gif|webp|avif|svg)(?:[?#\s,]|$)/i, OF_ANOTHER_STATE = /hover|zoom|fallback|error|placeholder/;
    let count = 0;
    for (const element of body.querySelectorAll('img, picture > source, div, section, header, figure, span, li, a')) {
      const isImage = element.matches('img, source');
      const given = Object.entries(element.dataset).map(([name, value]) => [name.toLowerCase(), value.trim().replace(/^url\(["']?|["']?\)$/g, '')])
        .filter(([name, value]) => value && !value.startsWith('data:') && !OF_ANOTHER_STATE.test(name)
          && (isImage ? /src(set)?$|original$/.test(name) || FILE.test(value) : /bg|back/.test(name) && FILE.test(value)));
      if (!given.length || (element.naturalWidth > 32 && !element.currentSrc.startsWith('data:'))) continue;
      const isSet = ([name]) => name.endsWith('set'), set = given.find(isSet)?.[1];
      const file = (given.find(([name]) => name.endsWith('src')) ?? given.find(one => !isSet(one)))?.[1];
      if (element.localName === 'source') element.srcset = set ?? file;
      else if (isImage) Object.assign(element, file ? {srcset: '', src: file} : {srcset: set});
      else element.style.backgroundImage = `url(${JSON.stringify(file ?? set.split(/\s/)[0])})`;
      count++;
    }
    return count;
  };

  const show = element => {
    if (getComputedStyle(element).display === 'none') force(element, 'display', 'block');
    for (const [name, value] of [['opacity', '1'], ['visibility', 'visible']]) force(element, name, value);
  };

  // Where next to nothing shows, what hides most of the page's own text is a cloak that a script would lift.
  const liftCloaks = () => {
    const texts = ownTexts(), whole = lengthOf(texts), shown = lengthOf(texts.filter(text => isSeen(text.holder)));
    if (shown > 300 || 4 * shown > whole) return;
    const held = new Map();
    for (const text of texts)
      for (let one = text.holder; one; one = one.parentElement) held.set(one, (held.get(one) ?? 0) + text.length);
    for (const one of [root, ...root.querySelectorAll('*')])
      if (2 * held.get(one) > whole && !isSeen(one)) show(one);
  };

  // What takes up room and cannot be seen is waiting to be faded in, unless it lies under a sibling, as a slide does.
  const fadeIn = maxHeight => {
    const waiting = new Set();
    const isStacked = (element, box) => [element.previousElementSibling, element.nextElementSibling].some(other => {
      if (!other || other.localName !== element.localName || !(waiting.has(other) || isSeen(other))) return false;
      const its = other.getBoundingClientRect();
      return its.height > 0 && ['left', 'top', 'width'].every(edge => Math.abs(its[edge] - box[edge]) < 2);
    });
    // Turned away, or moved by its whole size, and ready to glide back.
    const isOffstage = (style, box) => {
      if (style.transform === 'none' || !parseFloat(style.transitionDuration) || !/transform/.test(style.transitionProperty)) return false;
      const moved = new DOMMatrix(style.transform);
      return moved.m33 <= 0 || Math.abs(moved.e) >= 0.9 * box.width || Math.abs(moved.f) >= 0.9 * box.height;
    };
    const visit = (element, isAboveHidden) => {
      const style = getComputedStyle(element), box = element.getBoundingClientRect();
      if (style.display === 'none' || box.top > maxHeight) return;
      if (style.position === 'fixed' && box.top > 100) return;  // where messages wait to pop up
      const isHidden = style.visibility === 'hidden';
      if (+style.opacity < 0.05 || (isHidden && !isAboveHidden) || (box.top > innerHeight && isOffstage(style, box))) {
        const isPicture = element.localName === 'img' && !element.closest('a')?.querySelector('img + img');
        const inFlow = !['absolute', 'fixed'].includes(style.position) || isPicture;
        const hasContent = /[\p{L}\d]/u.test(element.textContent) || box.width > 100;
        if (!inFlow || !hasContent || box.height < 8 || element.matches('input, select, dialog') || isStacked(element, box)) return;
        waiting.add(element);
      }
      if (element.localName !== 'svg') for (const child of element.children) visit(child, isHidden);
    };
    visit(root, false);
    const inFlow = [...waiting].filter(element => getComputedStyle(element).position !== 'absolute');
    waiting.forEach(show);
    for (const element of inFlow) for (const name of ['transform', 'translate', 'scale', 'filter']) force(element, name, 'none');
  };

  const TOPIC = /cooki|consent|einwillig|datenschutz|privacy|tracking|partners|traceur|eväste|ciastecz|\bkakor|sütik|informasjonskaps|çerez|куки|クッキー|쿠키|ارتباط|עוגיות|คุกกี้|kuki/i;
  const ASSENT = /accept|agree|allow|consent|understand|got it|dismiss|close|reject|decline|akzept|zustimm|verstanden|acept|accett|aceit|akkoord|kabul|zgadzam|godkänn|hyväksy|godta|elfogad|souhlas|súhlas|setuju|terima|đồng ý|αποδ|موافق|قبول|אישור|ยอมรับ|接受|承諾|許可|прийняти|принять|соглас|同意|동의|^\W*(ok(ay)?|x|continue)?\W*$/i;
  const asksForConsent = element => {
    const prose = textsIn(element).filter(text => !text.isLink && text.holder.checkVisibility()).map(text => text.node.data).join(' ');
    const controls = [...element.querySelectorAll('button, a, input[type=button], input[type=submit], [role=button], [onclick]')];
    const says = control => control.innerText?.trim() || (control.matches('a[href]') ? '' : control.value || 'x');
    return TOPIC.test(prose) && prose.length > 20 && controls.some(control => says(control) && ASSENT.test(says(control)));
  };

  // Consent notices and dialogs that lie over the page, and covers that hide its text while it loads.
  const removeOverlays = (width, screen) => {
    const unwanted = [], fills = box => box.width > 0.9 * width && box.height > 0.9 * screen && box.top < 0.1 * screen;
    const whole = body.innerText?.length ?? 0, range = document.createRange();
    let inSight;
    const hidesText = element => {
      inSight ??= textsIn(body).slice(0, 500).filter(text => isSeen(text.holder)).map(text => {
        range.selectNodeContents(text.node);
        const [line] = range.getClientRects();
        return {...text, top: line && document.elementFromPoint(line.left + line.width / 2, line.top + line.height / 2)};
      }).filter(text => text.top);
      const others = inSight.filter(text => !element.contains(text.holder));
      return lengthOf(others.filter(text => element.contains(text.top))) > 0.8 * lengthOf(others);
    };
    const isOverlay = (element, style) => {
      const box = element.getBoundingClientRect(), length = element.innerText?.length ?? 0;
      if (length && length === whole) return false;  // it is all that there is
      if (!element.querySelector('main, h1 ~ * p') && length < 6000 && asksForConsent(element)) return true;
      if (length > Math.max(600, 0.6 * whole)) return false;
      if (style.position === 'sticky' || (style.position === 'absolute' && element.localName !== 'dialog'))
        return fills(box) && length < 100 && hidesText(element);
      const isInFront = element.contains(document.elementFromPoint(width / 2, screen / 2));
      const isDialog = element.matches('dialog, [role$=dialog], [aria-modal=true]');
      return isDialog || (isInFront && (hidesText(element) || /modal|popup|lightbox|paywall/i.test(`${element.id} ${element.classList}`)))
        || (fills(box) && parseInt(style.zIndex) > 0 && isInFront);
    };
    const visit = element => {
      const style = getComputedStyle(element);
      if (style.display === 'none') return;
      const floats = ['fixed', 'absolute', 'sticky'].includes(style.position);
      if (floats && isOverlay(element, style)) unwanted.push(element);
      else if (element.localName !== 'svg') for (const child of element.children) visit(child);
    };
    for (const child of body.children) visit(child);
    for (const element of unwanted) force(element, 'display', 'none');
    for (const [one, side] of [root, body].flatMap(one => [[one, '::before'], [one, '::after']])) {
      const style = getComputedStyle(one, side);
      if (style.position === 'fixed' && parseInt(style.zIndex) > 0 && parseInt(style.height) > 0.9 * screen)
        root.append(Object.assign(document.createElement('style'), {textContent: `${one.localName}${side} { display: none !important }`}));
    }
    return unwanted.length;
  };

  // Where neither markup nor CSS gives a size, the name and the room that there is have to tell.
  const sizeOf = (image, style, leastArea) => {
    const [wide, high] = ['width', 'height'].map(name => +(image.getAttribute(name) ?? '').replace('px', '') || 0);
    if (wide || high) return [wide || 1.5 * high, high || wide / 1.5];
    const source = image.getAttribute('src') || image.currentSrc;
    const name = `${source.split('/').pop()} ${image.className} ${image.parentElement.className}`;
    if (/logo|brand/i.test(name)) return [140, 40];
    if (/spacer|pixel|blank|clear|1x1/i.test(name) || !source) return [1, 1];
    let holder = image.parentElement;
    while (!holder.clientWidth && holder.parentElement) holder = holder.parentElement;
    const isInText = style.display === 'inline' && [...image.parentElement.childNodes].some(
      node => node.nodeType === Node.TEXT_NODE && node.data.trim());
    if (isInText || /icon|avatar|flag|badge|arrow/i.test(name)) return [24, 24];
    if (/\.(gif|svg)\b/i.test(name)) return [24, 24, leastArea];  // likely an icon, yet worth asking for
    const fitted = Math.min(holder.clientWidth, 320);
    return [fitted, fitted / 1.6];
  };

  // Makes grey boxes of the pictures that could not be had, and returns them as [URL, top, area].
  const greyOut = ({screen, maxHeight, missing, leastArea}) => {
    const changes = [], absent = [], lacking = new Set(missing);
    const visit = element => {
      const style = getComputedStyle(element), box = element.getBoundingClientRect();
      if (style.display === 'none' || box.top > maxHeight) return;
      if (element.localName === 'img' && !element.naturalWidth) {
        const [wide, high, worth = 0] = sizeOf(element, style, leastArea).map(Math.ceil), url = element.currentSrc || element.src;
        const isShown = element.checkVisibility({visibilityProperty: true});
        if (isShown) absent.push([url, box.top, Math.max(wide * high, worth, box.width * box.height)]);
        changes.push(() => {
          if (element.parentElement.localName === 'picture')
            element.parentElement.querySelectorAll('source').forEach(source => source.remove());
          element.removeAttribute('srcset');
          element.src = `data:image/svg+xml,${encodeURIComponent(
            `<svg xmlns="http://www.w3.org/2000/svg" width="${wide}" height="${high}"/>`)}`;
          if (wide > 4 && high > 4) force(element, 'background-color', '#b9bfc8');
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
    return absent;
  };

  return {
    // Starts to load what a script would have. Says whether there was anything.
    activate() {
      const curtain = document.querySelector('style[data-pageshape-curtain]');
      curtain?.remove();
      return Boolean(curtain) + loadStylesheets() + useFallbacks() + loadPictures() > 0;
    },

    // Shows what a script would have shown, and takes away what it or the visitor would have.
    reveal({width, screen, maxHeight}) {
      for (const one of [root, body]) if (!isSeen(one)) show(one);
      liftCloaks();
      fadeIn(maxHeight);
      scrollTo({left: 0, top: 0, behavior: 'instant'});
      if (removeOverlays(width, screen)) removeOverlays(width, screen);  // one may have hidden another
      for (const one of [root, body]) {  // an overlay often locks the page behind it, and a body may scroll in itself
        const style = getComputedStyle(one);
        if (style.position === 'fixed') force(one, 'position', 'static');
        if (style.overflowY !== 'visible' && one.scrollHeight > one.clientHeight + 50) force(one, 'overflow', 'visible');
      }
    },

    greyOut,

    // How many characters of its own text the page holds, and how many of those have a place in it.
    countText() {
      const texts = ownTexts(), range = document.createRange();
      const hasPlace = ({node, holder}) => {
        range.selectNodeContents(node);
        const box = isSeen(holder) && range.getBoundingClientRect();
        return box && box.width > 1 && box.height > 1 && box.right > 0 && box.left < innerWidth && box.bottom > 0;
      };
      return [lengthOf(texts), lengthOf(texts.filter(hasPlace))];
    },
  };
})()
