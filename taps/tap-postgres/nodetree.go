package main

import (
	"strconv"
	"strings"
)

// node is a part of a pg_node_tree, the text in which PostgreSQL stores a parsed query:
// {NAME :field value ...}, a list in parentheses, or a plain value. Its methods accept nil.
type node struct {
	// text is a struct's name, or a plain value.
	text   string
	fields map[string]*node
	// items are a list's entries, or all the values of a struct's fields.
	items []*node
}

// maxTreeDepth is beyond what a server's own stack allows.
const maxTreeDepth = 20_000

// parseNodeTree returns nil if the text is not a whole tree.
func parseNodeTree(text string) *node {
	open, field := []*node{{}}, ""
	for text != "" {
		var word string
		word, text = nextNodeWord(text)
		parent, n := open[len(open)-1], &node{text: word}
		switch {
		case word == "":
			continue
		case word == "}" || word == ")":
			if open, field = open[:len(open)-1], ""; len(open) == 0 {
				return nil
			}
			continue
		case field == "" && parent.fields != nil && word[0] == ':':
			field = word[1:]
			continue
		case word == "{":
			n.fields = map[string]*node{}
			n.text, text = nextNodeWord(text)
			open = append(open, n)
		case word == "(":
			open = append(open, n)
		}
		if parent.items = append(parent.items, n); field != "" {
			parent.fields[field], field = n, ""
		}
		if len(open) > maxTreeDepth {
			return nil
		}
	}
	if len(open) != 1 {
		return nil
	}
	return open[0].item(0)
}

// nextNodeWord returns a bracket, or the characters up to the next bracket or space that no backslash escapes.
func nextNodeWord(text string) (word, rest string) {
	text = strings.TrimLeft(text, " \t\n")
	end := 0
	for end < len(text) && !strings.ContainsRune(" \t\n(){}", rune(text[end])) {
		if text[end] == '\\' {
			end++
		}
		end++
	}
	end = min(max(end, 1), len(text))
	return text[:end], text[end:]
}

func (n *node) field(name string) *node {
	if n == nil {
		return nil
	}
	return n.fields[name]
}

func (n *node) list() []*node {
	if n == nil {
		return nil
	}
	return n.items
}

func (n *node) item(i int) *node {
	if i < 0 || i >= len(n.list()) {
		return nil
	}
	return n.items[i]
}

func (n *node) value() string {
	if n == nil {
		return ""
	}
	return n.text
}

// is reports whether the node is a struct of that name.
func (n *node) is(name string) bool { return n != nil && n.fields != nil && n.text == name }

// number returns a field that is an integer, or 0.
func (n *node) number(name string) int64 {
	number, _ := strconv.ParseInt(n.field(name).value(), 10, 64)
	return number
}
