// A form's field, or a named picture, hides the property of the same name: `form.children`, `document.body`.
// This gives those back, and returns the fields that it has marked to that end. No style depends on the mark.
(() => {
  const all = selector => [...Document.prototype.querySelectorAll.call(document, selector)];
  const hides = (element, prototype) => ['name', 'id'].filter(
    name => Element.prototype.getAttribute.call(element, name) in prototype);
  const fields = all(':is(input, select, textarea, button, fieldset, output, object):not([form])')
    .filter(field => hides(field, HTMLElement.prototype).length);
  for (const field of fields) field.setAttribute('form', '');
  for (const picture of all('form img')) hides(picture, HTMLElement.prototype).forEach(name => picture.removeAttribute(name));
  for (const element of all('img, form, embed, object, iframe'))
    if (hides(element, Document.prototype).includes('name')) Element.prototype.removeAttribute.call(element, 'name');
  return fields;
})()
