// The boxes that a page is drawn as, parents before their children. features/visual/boxes.py says what the fields mean.
// Only what a visitor can see is reported: nothing hidden, clipped away or outside the window.
({width, screen, maxHeight}) => {
  const MAX_BOXES = 6000;
  const boxes = [], range = document.createRange(), known = new Map();
  const pen = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});
  const hex = css => {  // '' if it is mostly transparent
    if (!known.has(css)) {
      pen.clearRect(0, 0, 1, 1);
      pen.fillStyle = css;
      pen.fillRect(0, 0, 1, 1);
      const [red, green, blue, alpha] = pen.getImageData(0, 0, 1, 1).data;
      known.set(css, alpha < 128 ? '' : `#${(1 << 24 | red << 16 | green << 8 | blue).toString(16).slice(1)}`);
    }
    return known.get(css);
  };
  const within = (rect, clip) => ({
    left: Math.max(rect.left, clip.left), right: Math.min(rect.right, clip.right),
    top: Math.max(rect.top, clip.top), bottom: Math.min(rect.bottom, clip.bottom),
  });
  const shows = rect => rect.right - rect.left > 2 && rect.bottom - rect.top > 2;
  const hash = text => [...text.slice(0, 60)].reduce((sum, c) => (sum * 31 + c.codePointAt(0)) % 1e6, 0);
  const add = (kind, parent, rect, more) => boxes.push({kind, parent, rect, ...more}) - 1;
  const WINDOW = {left: 0, top: 0, right: width, bottom: maxHeight};
  const IMAGES = new Set(['img', 'svg', 'canvas', 'video', 'iframe', 'object', 'embed']);
  const FIELDS = new Set(['input', 'select', 'textarea']);

  // Neighbouring runs of text make one box, unless a link begins or ends between them.
  let last = null;
  const addText = (node, style, at) => {
    const text = node.data.trim();
    if (!text || style.visibility !== 'visible') return;
    range.selectNodeContents(node);
    for (const line of range.getClientRects()) {
      const rect = within(line, at.clip);
      if (!shows(rect)) continue;
      if (last?.parent !== at.parent || last.link !== at.link) {
        const kind = at.inHeading ? 'heading' : at.link ? 'link' : 'text';
        const more = {colour: hex(style.color), font: style.fontFamily};
        last = {...at, box: boxes[add(kind, at.parent, rect, {...more, ink: 0, key: hash(text)})]};
      }
      const whole = last.box.rect;
      last.box.ink += Math.round((rect.right - rect.left) * (rect.bottom - rect.top));
      last.box.rect = {
        left: Math.min(whole.left, rect.left), right: Math.max(whole.right, rect.right),
        top: Math.min(whole.top, rect.top), bottom: Math.max(whole.bottom, rect.bottom),
      };
    }
  };

  // Rows and columns, if it holds data and does not only arrange other things.
  const gridOf = element => {
    const isTable = element.localName === 'table';
    if (!isTable && element.role !== 'table' && element.role !== 'grid') return null;
    if (element.role === 'presentation' || element.querySelector('table')) return null;
    const rows = [...(isTable ? element.rows : element.querySelectorAll('[role=row]'))].filter(row => row.checkVisibility());
    const sizes = rows.map(row => row.children.length).sort((a, b) => a - b), columns = sizes[sizes.length >> 1];
    if (rows.length < 2 || columns < 2) return null;
    const isRegular = element.getBoundingClientRect().height / rows.length < 120 && rows.length > 2;
    return isRegular || element.querySelector('th, [role=columnheader]') ? [rows.length, columns] : null;
  };

  const textColumns = (style, rect) => {
    const gap = parseFloat(style.columnGap) || 16, fitting = (rect.width + gap) / (parseFloat(style.columnWidth) + gap);
    return Math.max(1, Math.min(parseInt(style.columnCount) || 12, Math.floor(fitting) || 12));
  };

  const visit = (element, outer) => {
    const style = getComputedStyle(element), tag = element.localName;
    const isWrapper = style.display === 'contents';
    if (boxes.length > MAX_BOXES || style.opacity === '0' || !(isWrapper || element.checkVisibility())) return;
    if (style.clip.startsWith('rect') || /inset\((50|100)%/.test(style.clipPath)) return;
    const whole = element.getBoundingClientRect(), at = {...outer};
    if (whole.top > maxHeight) return;
    if (style.position === 'fixed') at.clip = WINDOW;
    if (style.position === 'absolute') at.clip = at.positionedClip;
    const rect = within(whole, at.clip), isShown = shows(rect) && style.visibility === 'visible';
    if (IMAGES.has(tag) || FIELDS.has(tag)) {
      const isEmbedded = tag === 'iframe' && !/youtu|vimeo|video|player|maps/.test(element.src);
      const kind = FIELDS.has(tag) ? 'field' : tag === 'svg' || tag === 'canvas' || isEmbedded ? 'graphic' : 'image';
      if (isShown) add(kind, at.parent, rect, {key: hash(element.getAttribute('alt') || element.name || '')});
      return;
    }
    const isPage = element === document.documentElement || element === document.body;
    if (style.display !== 'inline' && !isWrapper) {
      const edges = ['Left', 'Right', 'Top', 'Bottom'].filter(side => parseFloat(style[`border${side}Width`]));
      at.parent = add(isShown && gridOf(element) ? 'table' : 'block', at.parent, rect, {
        colour: isShown ? hex(style.backgroundColor) : '',
        is_framed: isShown && (edges.length > 2 || style.boxShadow !== 'none' || /^rgba.*\.\d+\)$/.test(style.backgroundColor)),
        position: style.position,
        ...((style.columnCount !== 'auto' || style.columnWidth !== 'auto') && {text_columns: textColumns(style, whole)}),
      });
      const isBackdrop = style.backgroundImage.includes('url(') && !isPage
        && (/cover|contain|100%/.test(style.backgroundSize) || (style.backgroundRepeat === 'no-repeat' && !element.textContent.trim()));
      if (isShown && isBackdrop) add('image', at.parent, rect, {is_backdrop: true});
      if (!isPage && style.overflowX !== 'visible') at.clip = {...at.clip, left: rect.left, right: rect.right};
      const scrollsPage = /auto|scroll/.test(style.overflowY) && whole.height > 0.7 * screen && whole.width > 0.5 * width;
      if (!isPage && !scrollsPage && style.overflowY !== 'visible') at.clip = {...at.clip, top: rect.top, bottom: rect.bottom};
    }
    if (style.position !== 'static' || style.transform !== 'none') at.positionedClip = at.clip;
    if ((tag === 'a' && element.hasAttribute('href')) || tag === 'button') at.link = element;
    at.inHeading ||= /^h[1-6]$/.test(tag);
    for (const node of element.childNodes) {
      if (node.nodeType === Node.ELEMENT_NODE) visit(node, at);
      else if (node.nodeType === Node.TEXT_NODE && !(tag === 'details' && !element.open)) addText(node, style, at);
    }
  };
  visit(document.documentElement, {parent: -1, clip: WINDOW, positionedClip: WINDOW, link: null, inHeading: false});

  const placed = boxes.map(({rect, ...box}) => ({
    ...box, x: Math.round(rect.left), y: Math.round(rect.top),
    width: Math.max(0, Math.round(rect.right - rect.left)), height: Math.max(0, Math.round(rect.bottom - rect.top)),
  }));
  const tables = [...document.querySelectorAll('table, [role=table], [role=grid]')].slice(0, 500)
    .filter(table => table.checkVisibility()).map(gridOf).filter(Boolean);
  const lowest = placed.reduce((most, box) => box.kind === 'block' ? most : Math.max(most, box.y + box.height), 0);
  return JSON.stringify({height: Math.max(document.documentElement.scrollHeight, lowest), tables, boxes: placed});
}
