// Runs before a rendered page's own scripts, and keeps what the page would otherwise hide from rendered.js.
{
  const {attachShadow} = Element.prototype, {insertRule, replaceSync, replace} = CSSStyleSheet.prototype;
  Element.prototype.attachShadow = function (options) { return attachShadow.call(this, {...options, mode: 'open'}); };

  // A browser cannot write out a shorthand with a variable once a longhand follows it, and a linked sheet is drawn from
  // its file. So such rules are also kept as they were given, in a last rule that matches nothing.
  const encode = encodeURIComponent;
  const keep = (sheet, text) => insertRule.call(sheet, `pageshape-source { --css: "${encode(text)}" }`, sheet.cssRules.length);
  const isLossy = rule => rule.cssText.includes(': ;');
  CSSStyleSheet.prototype.insertRule = function (text, place) {
    const index = insertRule.call(this, text, place);
    if (this.href || (String(text).includes('var(') && isLossy(this.cssRules[index]))) keep(this, text);
    return index;
  };
  const replaced = (sheet, text) => { if ([...sheet.cssRules].some(isLossy)) keep(sheet, text); };
  CSSStyleSheet.prototype.replaceSync = function (text) { replaceSync.call(this, text); replaced(this, text); };
  CSSStyleSheet.prototype.replace = function (text) { return replace.call(this, text).then(() => (replaced(this, text), this)); };
}
