# Draws lines of "label TAB path TAB ratio" as an SVG bar chart, with Ganesha's speed as 1.
BEGIN {
	FS = "\t"
	left = 270; span = 400; bar = 12; gap = 10; top = 58
	colour["iwarp"] = "#1f6fb2"; colour["tcp"] = "#e08a1e"
}

{
	label[NR] = $1; path[NR] = $2; ratio[NR] = $3 + 0
	if (ratio[NR] > most)
		most = ratio[NR]
	if ($1 != label[NR - 1])
		groups++
	bars[$1]++
}

function text(x, y, words, attributes) {
	printf "<text x=\"%d\" y=\"%d\"%s>%s</text>\n", x, y, attributes, words
}

function box(x, y, width, height, fill) {
	printf "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>\n",
		x, y, width, height, fill
}

END {
	scale = span / (most > 1 ? most : 1)
	width = left + span + 50
	height = top + NR * bar + groups * gap + 24
	printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\"", width, height
	print " font-family=\"sans-serif\" font-size=\"12\">"
	box(0, 0, width, height, "#fff")
	text(12, 22, "Calls per second, as a multiple of NFS-Ganesha's over TCP",
		" font-size=\"14\" font-weight=\"bold\"")
	box(left, 36, bar, bar, colour["iwarp"]); text(left + 18, 46, "built-in iWARP")
	box(left + 130, 36, bar, bar, colour["tcp"]); text(left + 148, 46, "TCP")

	y = top
	for (i = 1; i <= NR; i++) {
		if (label[i] != label[i - 1]) {
			y += gap
			text(left - 8, y + bars[label[i]] * bar / 2 + 4, label[i], " text-anchor=\"end\"")
		}
		box(left, y, ratio[i] * scale, bar - 1, colour[path[i]])
		text(left + ratio[i] * scale + 4, y + bar - 2, sprintf("%.1f", ratio[i]),
			" font-size=\"11\"")
		y += bar
	}
	box(left + scale, top + gap / 2, 1, y - top, "#333")
	text(left + scale, y + 18, "Ganesha", " text-anchor=\"middle\"")
	print "</svg>"
}
