//! Any part of the page as a PNG. The browser draws it: a copy of its elements is loaded as an SVG image.

use js_sys::{Promise, Reflect, encode_uri_component};
use sycamore::prelude::*;
use tracedrop_render::svg::escaped;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, Element, HtmlCanvasElement, Node};

use crate::dom::root_element;

#[wasm_bindgen]
extern "C" {
    type Image;
    #[wasm_bindgen(constructor)]
    fn new() -> Image;
    #[wasm_bindgen(method, setter)]
    fn set_src(this: &Image, url: &str);
    #[wasm_bindgen(method)]
    fn decode(this: &Image) -> Promise;

    type ImageContext;
    #[wasm_bindgen(method, js_name = drawImage)]
    fn draw_image(this: &ImageContext, image: &Image, x: u32, y: u32, width: u32, height: u32);
}

fn style_of(element: &Element, property: &str) -> Result<String, JsValue> {
    window().get_computed_style(element)?.map_or(Ok(String::new()), |style| style.get_property_value(property))
}

/// An image shows only markup, so what is state in the page (pixels, scrolling, what is typed) is written as that.
fn write_node(xml: &mut String, node: &Node) -> Result<(), JsValue> {
    let Some(element) = node.dyn_ref::<Element>() else {
        xml.extend((node.node_type() == Node::TEXT_NODE).then(|| escaped(&node.text_content().unwrap_or_default())));
        return Ok(());
    };
    if element.has_attribute("hidden") || element.has_attribute("popover") {
        return Ok(());
    }
    let property = |name: &str| Reflect::get(element, &name.into()).unwrap_or_default();
    let (mut tag, mut style) = (element.local_name(), element.get_attribute("style").unwrap_or_default());
    let names = element.get_attribute_names().into_iter().filter_map(|name| name.as_string());
    let names = names.filter(|name| !["style", "value", "checked", "selected", "xmlns"].contains(&&**name));
    let mut attributes: Vec<_> = names.filter_map(|name| Some((element.get_attribute(&name)?, name))).collect();
    attributes.extend(property("value").as_string().map(|value| (value, "value".into())));
    attributes.extend(
        ["checked", "selected"]
            .into_iter()
            .filter(|name| property(name).is_truthy())
            .map(|name| (String::new(), name.into())),
    );
    attributes.extend(element.namespace_uri().map(|namespace| (namespace, "xmlns".into())));
    if let Some(canvas) = element.dyn_ref::<HtmlCanvasElement>() {
        tag = "img".into();
        attributes.push((canvas.to_data_url()?, "src".into()));
    }
    if let Some(parent) = element.parent_element() {
        let (left, top) = (f64::from(parent.scroll_left()), f64::from(parent.scroll_top()));
        if left + top > 0.0 {
            let top = if style_of(element, "position")? == "sticky" { 0.0 } else { top };
            style += &format!(";translate:-{left}px -{top}px");
        }
    }
    attributes.push((style, "style".into()));
    *xml += &format!("<{tag}");
    xml.extend(attributes.iter().map(|(value, name)| format!(r#" {name}="{}""#, escaped(value))));
    xml.push('>');
    xml.extend(property("value").as_string().filter(|_| tag == "textarea").map(|text| escaped(&text)));
    for child in std::iter::successors(node.first_child(), Node::next_sibling) {
        write_node(xml, &child)?;
    }
    *xml += &format!("</{tag}>");
    Ok(())
}

pub async fn picture_of(element: &Element) -> Result<Blob, JsValue> {
    let (width, height) = (element.client_width(), element.client_height());
    let sheet = document().get_element_by_id("own-style").and_then(|sheet| sheet.text_content()).unwrap_or_default();
    let (sheet, theme) = (escaped(&sheet), root_element().get_attribute("data-theme").unwrap_or_default());
    let mut xml = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' data-theme='{theme}'>\
         <style>{sheet} * {{ scrollbar-width: none }}</style>\
         <foreignObject width='100%' height='100%'><body xmlns='http://www.w3.org/1999/xhtml'>"
    );
    write_node(&mut xml, element)?;
    xml += "</body></foreignObject></svg>";
    let image = Image::new();
    image.set_src(&format!("data:image/svg+xml,{}", encode_uri_component(&xml)));
    JsFuture::from(image.decode()).await?;

    let canvas: HtmlCanvasElement = document().create_element("canvas")?.unchecked_into();
    let [width, height] = [width, height].map(|side| (f64::from(side) * window().device_pixel_ratio()).round() as u32);
    canvas.set_width(width);
    canvas.set_height(height);
    JsValue::from(canvas.get_context("2d")?).unchecked_into::<ImageContext>().draw_image(&image, 0, 0, width, height);
    let blob = Promise::new(&mut |resolve, reject| {
        drop(canvas.to_blob(&resolve).map_err(|error| reject.call1(&JsValue::NULL, &error)))
    });
    // Chromium encodes in the idle time after a frame, and waits a second if none comes.
    crate::dom::next_frame().await;
    JsFuture::from(blob).await?.dyn_into()
}
