/* SPDX-License-Identifier: BSD-2-Clause */
/* Fits the flame graph to the window, and adds zoom and search. See flame_graph.c. */
"use strict";
const svg = document.documentElement;
const byId = id => document.getElementById(id);
const [margin, rowHeight, padding, letterWidth, minLetters, minSamples] =
	byId("boxes").dataset.metrics.split(" ").map(Number);
const hint = "Click a box to zoom in, and press Escape to zoom out. Callers are above callees.";

/* Each box comes before those that it calls. `start` and `size` count samples. */
const boxes = new Map(Array.from(byId("boxes").children, node => {
	const [start, size] = node.dataset.samples.split(" ").map(Number);
	const [name, figures] = node.firstChild.textContent.split("\n");
	const [, rect, label] = node.children;
	return [node, { node, rect, label, name, figures, start, size, y: +rect.getAttribute("y") }];
}));
const root = boxes.values().next().value;
let zoomed = root;

function add(parent, tag, attributes, namespace = parent.namespaceURI) {
	const node = parent.appendChild(document.createElementNS(namespace, tag));
	for (const name in attributes)
		node.setAttribute(name, attributes[name]);
	return node;
}

const panel = add(byId("header"), "foreignObject", { width: 400, height: 70 });
const controls = add(panel, "div", { id: "controls" }, "http://www.w3.org/1999/xhtml");
const reset = add(controls, "button", { id: "reset" });
const query = add(controls, "input", { id: "search", type: "search", placeholder: "Search" });
const matched = add(controls, "span", { id: "matched" });

function shorten(name, room) {
	const letters = Array.from(name);
	return letters.length <= room ? name : letters.slice(0, room - 1).join("") + "\u2026";
}

function place(box, x, width) {
	const room = Math.floor((width - 2 * padding) / letterWidth);
	box.rect.setAttribute("x", x);
	box.rect.setAttribute("width", width > 2 ? width - 1 : width);
	if (room >= minLetters)
		box.label ??= add(box.node, "text", { y: box.y + Math.floor(rowHeight * 0.7) });
	if (box.label) {
		box.label.setAttribute("x", x + padding);
		box.label.textContent = room >= minLetters ? shorten(box.name, room) : "";
	}
}

function draw() {
	const width = svg.getBoundingClientRect().width;
	const scale = Math.max(width - 2 * margin, 0) / zoomed.size;
	for (const box of boxes.values()) {
		const left = Math.max(box.start - zoomed.start, 0);
		const right = Math.min(box.start + box.size - zoomed.start, zoomed.size);
		box.node.classList.toggle("outside", right <= left);
		box.node.classList.toggle("ancestor", box.y < zoomed.y);
		if (right > left)
			place(box, margin + left * scale, (right - left) * scale);
	}
	panel.setAttribute("x", width - panel.getAttribute("width"));
	reset.disabled = zoomed === root;
}

function zoom(box) {
	zoomed = box;
	draw();
}

/* A name such as "f(int)" is found as it is typed, though it means more as an expression. */
function matcher(text) {
	try {
		const pattern = new RegExp(text);
		return name => name.includes(text) || pattern.test(name);
	} catch {
		return name => name.includes(text);
	}
}

/* A sample counts once, however many of its frames match. */
function search() {
	const matches = matcher(query.value);
	let samples = 0, end = 0;
	for (const box of boxes.values()) {
		const isMatch = query.value !== "" && box !== root && matches(box.name);
		box.node.classList.toggle("match", isMatch);
		if (isMatch && box.start >= end) {
			samples += box.size;
			end = box.start + box.size;
		}
	}
	const share = (minSamples > 1 ? "At least " : "") + (100 * samples / root.size).toFixed(2);
	matched.textContent = query.value !== "" ? `${share}% of all samples match` : "";
}

function describe(box) {
	const room = Math.floor((svg.getBoundingClientRect().width - 2 * margin) / letterWidth);
	byId("details").textContent = !box ? hint :
		`${shorten(box.name, Math.max(room - box.figures.length - 3, 20))} (${box.figures})`;
}

function onKey(event) {
	if (event.key === "Escape") {
		query.value = "";
		search();
		zoom(root);
	} else if (event.target !== query &&
		   (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey)))) {
		event.preventDefault();
		query.focus();
	}
}

if (root) {
	const boxOf = event => boxes.get(event.target.parentNode);
	svg.classList.add("live");
	svg.removeAttribute("viewBox");
	svg.setAttribute("width", "100%");
	reset.textContent = "Reset zoom";
	reset.onclick = () => zoom(root);
	query.oninput = search;
	byId("boxes").onclick = event => zoom(boxOf(event));
	svg.onmouseover = event => describe(boxOf(event));
	onkeydown = onKey;
	onresize = draw;
	onscroll = () => byId("header").setAttribute("transform", `translate(0 ${scrollY})`);
	describe();
	draw();
} else {
	panel.remove();
}
