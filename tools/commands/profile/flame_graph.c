/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Callers are above their callees, so that a deep graph still opens on its widest boxes. The boxes
 * are drawn here, for viewers that run no scripts. flame_graph.js draws them again, from their
 * attributes, to fit the window and to zoom. No name is ever part of the script.
 */
#include "commands/profile/call_tree.h"
#include "commands/profile/formats.h"
#include "common/escape.h"
#include "common/xml.h"

#include <inttypes.h>
#include <string.h>

/* In pixels. The script reads them from the file. */
#define WIDTH	      1200
#define MARGIN	      12
#define HEADER_HEIGHT 98
#define ROW_HEIGHT    18
#define PADDING	      3
#define LETTER_WIDTH  7.25

#define MAX_BOXES   10000 /* the narrowest of a larger graph are left out */
#define MAX_LETTERS 400	  /* of a name */
#define MIN_LETTERS 3
#define SHADES	    4

/* Makes a string of a file beside this one. The Makefile knows that we depend on it. */
#define EMBED(name, file)                                                                          \
	extern const char(name)[];                                                                 \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"tools/commands/profile/" file "\"\n"   \
		".byte 0\n.popsection")
EMBED(flame_graph_style, "flame_graph.css");
EMBED(flame_graph_script, "flame_graph.js");

static const struct {
	char class; /* in the style sheet */
	const char *legend;
} kinds[] = {
	[CODE_PROGRAM] = { 'p', "program" },	 [CODE_LIBRARY] = { 'l', "library" },
	[CODE_GENERATED] = { 'j', "generated" }, [CODE_KERNEL] = { 'k', "kernel" },
	[CODE_UNKNOWN] = { 'u', "unknown" },	 [CODE_MARK] = { 'm', "frames missing" },
	[CODE_THREAD] = { 't', "thread" },
};

struct graph {
	const struct profile *profile;
	FILE *stream;
	struct table tree;
	uint64_t min_samples; /* of a box that is drawn */
	uint32_t depth;	      /* of the deepest one */
	bool has_kind[ARRAY_LEN(kinds)];
};

static int compare_descending(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)b, *(const uint64_t *)a);
}

static uint64_t find_min_samples(const struct table *tree)
{
	if (tree->count <= MAX_BOXES)
		return 1;
	AUTO_FREE uint64_t *totals = must(calloc(tree->count, sizeof(*totals)));
	for (uint32_t id = 1; id <= tree->count; id++)
		totals[id - 1] = call_at(tree, id)->total;
	qsort(totals, tree->count, sizeof(*totals), compare_descending);
	return totals[MAX_BOXES] + (totals[MAX_BOXES] < totals[0]);
}

static void measure(struct graph *graph)
{
	graph->min_samples = find_min_samples(&graph->tree);
	for (uint32_t id = 1; id <= graph->tree.count; id++) {
		const struct call *call = call_at(&graph->tree, id);
		if (call->total < graph->min_samples)
			continue;
		graph->has_kind[call->kind] = true;
		if (call->depth > graph->depth)
			graph->depth = call->depth;
	}
}

static char *skip_letters(char *text, size_t count)
{
	for (; count > 0 && *text != '\0'; count--)
		while ((*++text & 0xc0) == 0x80)
			;
	return text;
}

static void write_shortened(FILE *stream, const char *name, size_t letters)
{
	AUTO_FREE char *text = escape_to_string(name);
	char *last = skip_letters(text, letters - 1);
	bool is_cut = *skip_letters(last, 1) != '\0';
	if (is_cut)
		*last = '\0';
	xml_write_text(stream, text);
	fputs(is_cut ? "&#8230;" : "", stream);
}

/* A function has the same shade wherever it appears. */
static unsigned shade_of(const char *name)
{
	unsigned hash = 0;
	while (*name != '\0')
		hash = hash * 31 + (unsigned char)*name++;
	return (hash ^ hash >> 7) % SHADES;
}

/* The script takes the first line for the name, which holds no newline once it is escaped. */
static void write_hover_text(const struct graph *graph, const struct call *call, const char *name)
{
	FILE *stream = graph->stream;
	fputs("<title>", stream);
	write_shortened(stream, name, MAX_LETTERS);
	fprintf(stream, "\n%" PRIu64 " sample%s, %.2f%%", call->total, call->total == 1 ? "" : "s",
		100.0 * (double)call->total / (double)graph->profile->samples);
	if (call->object_name != 0) {
		fputs(call->is_inlined ? ", inlined in " : ", in ", stream);
		xml_write_text(stream, profile_string(graph->profile, call->object_name));
	}
	fputs("</title>", stream);
}

/* `start` is the number of samples to the left of the box. */
static void write_box(const struct graph *graph, const struct call *call, uint64_t start)
{
	FILE *stream = graph->stream;
	const char *name = call->depth > 0 ? profile_string(graph->profile, call->key.name) : "all";
	double scale = (WIDTH - 2 * MARGIN) / (double)graph->profile->samples;
	double x = MARGIN + (double)start * scale;
	double width = (double)call->total * scale;
	uint32_t y = HEADER_HEIGHT + call->depth * ROW_HEIGHT;

	fprintf(stream, "<g class=\"%c%u\" data-samples=\"%" PRIu64 " %" PRIu64 "\">",
		kinds[call->kind].class, shade_of(name), start, call->total);
	write_hover_text(graph, call, name);
	fprintf(stream, "<rect x=\"%.1f\" y=\"%" PRIu32 "\" width=\"%.2f\" height=\"%d\"/>", x, y,
		width - (width > 2 ? 1 : 0), ROW_HEIGHT - 1);
	double letters = (width - 2 * PADDING) / LETTER_WIDTH;
	if (letters >= MIN_LETTERS) {
		fprintf(stream, "<text x=\"%.1f\" y=\"%" PRIu32 "\">", x + PADDING,
			y + ROW_HEIGHT * 7 / 10);
		write_shortened(stream, name, (size_t)letters);
		fputs("</text>", stream);
	}
	fputs("</g>\n", stream);
}

static void write_boxes(const struct graph *graph)
{
	const struct table *tree = &graph->tree;
	AUTO_FREE uint64_t *starts = must(calloc(tree->count + 1, sizeof(*starts))); /* by depth */
	fprintf(graph->stream, "<g id=\"boxes\" data-metrics=\"%d %d %d %g %d %" PRIu64 "\">\n",
		MARGIN, ROW_HEIGHT, PADDING, LETTER_WIDTH, MIN_LETTERS, graph->min_samples);
	for (uint32_t id = CALL_TREE_ROOT; id != 0; id = call_tree_next(tree, id)) {
		const struct call *call = call_at(tree, id);
		if (call->total >= graph->min_samples)
			write_box(graph, call, starts[call->depth]);
		starts[call->depth + 1] = starts[call->depth];
		starts[call->depth] += call->total;
	}
	fputs("</g>\n", graph->stream);
}

static void write_figures(const struct graph *graph)
{
	const struct profile *profile = graph->profile;
	FILE *stream = graph->stream;
	fprintf(stream, "<text id=\"figures\" x=\"%d\" y=\"46\">%" PRIu64 " sample%s in %.1f s",
		MARGIN, profile->samples, profile->samples == 1 ? "" : "s",
		(double)profile->duration / 1e9);
	for (enum mark mark = MARK_NONE + 1; mark < MARK_COUNT; mark++)
		if (profile->marked[mark] > 0)
			fprintf(stream, ", %" PRIu64 " %s", profile->marked[mark], mark_name(mark));
	if (graph->min_samples > 1)
		fprintf(stream, "; calls with fewer than %" PRIu64 " samples are not drawn",
			graph->min_samples);
	fputs("</text>\n", stream);
}

static void write_legend(const struct graph *graph)
{
	fprintf(graph->stream, "<text id=\"legend\" x=\"%d\" y=\"66\">", MARGIN);
	for (enum code_kind kind = 0; kind < CODE_THREAD; kind++)
		if (graph->has_kind[kind])
			fprintf(graph->stream,
				"<tspan class=\"%c0\">&#9632;</tspan> %s&#160;&#160; ",
				kinds[kind].class, kinds[kind].legend);
	fputs("</text>\n", graph->stream);
}

static void write_header(const struct graph *graph)
{
	FILE *stream = graph->stream;
	fprintf(stream,
		"<g id=\"header\"><rect width=\"100%%\" height=\"%d\"/>\n"
		"<text id=\"heading\" x=\"%d\" y=\"26\">",
		HEADER_HEIGHT - 2, MARGIN);
	write_shortened(stream, graph->profile->title, 60);
	fputs("</text>\n", stream);
	write_figures(graph);
	write_legend(graph);
	fprintf(stream, "<text id=\"details\" x=\"%d\" y=\"88\"/></g>\n", MARGIN);
}

void flame_graph_write(const struct profile *profile, FILE *stream)
{
	struct graph graph = { .profile = profile, .stream = stream };
	call_tree_init(&graph.tree, profile);
	measure(&graph);

	uint32_t height = HEADER_HEIGHT + (graph.depth + 1) * ROW_HEIGHT + MARGIN;
	fprintf(stream,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%" PRIu32 "\" "
		"viewBox=\"0 0 %d %" PRIu32 "\">\n<style><![CDATA[\n%s]]></style>\n"
		"<rect id=\"paper\" width=\"100%%\" height=\"100%%\"/>\n",
		WIDTH, height, WIDTH, height, flame_graph_style);
	write_boxes(&graph);
	write_header(&graph);
	fprintf(stream, "<script><![CDATA[\n%s]]></script>\n</svg>\n", flame_graph_script);
	table_deinit(&graph.tree);
}
