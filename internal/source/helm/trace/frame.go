package trace

import (
	"cmp"
	"strconv"
	"strings"
	"text/template/parse"
)

// frame is one template under way.
type frame struct {
	*tracer
	file      string
	variables map[string]value
	nesting   nesting
	printed   value
}

func (f *frame) walk(list *parse.ListNode, dot value) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		if f.steps++; f.steps > maxSteps {
			return
		}
		switch node := node.(type) {
		case *parse.TextNode:
			f.text(node)
		case *parse.ActionNode:
			if v := f.pipeline(node.Pipe, dot); len(node.Pipe.Decl) == 0 {
				f.print(v, indentOf(node.Pipe))
			}
		case *parse.TemplateNode:
			f.print(f.include(node.Name, f.pipeline(node.Pipe, dot)), -1)
		case *parse.IfNode:
			f.pipeline(node.Pipe, dot)
			f.branches(&node.BranchNode, dot, dot)
		case *parse.WithNode:
			f.branches(&node.BranchNode, f.pipeline(node.Pipe, dot), dot)
		case *parse.RangeNode:
			item := f.pipeline(node.Pipe, dot).field(Any)
			for _, variable := range node.Pipe.Decl {
				f.variables[variable.Ident[0]] = item
			}
			f.branches(&node.BranchNode, item, dot)
		}
	}
}

func (f *frame) branches(node *parse.BranchNode, inner, outer value) {
	before := f.nesting.clone()
	f.walk(node.List, inner)
	if node.ElseList != nil {
		f.nesting = before
		f.walk(node.ElseList, outer)
	}
}

func (f *frame) text(node *parse.TextNode) {
	number := 1 + strings.Count(f.sources[f.file][:node.Pos], "\n")
	for i, text := range strings.Split(string(node.Text), "\n") {
		if f.nesting.read(text, i > 0) {
			f.printed.lines = append(f.printed.lines, Line{Template: f.file, Number: number + i, Text: text[:min(len(text), 200)], Fields: f.nesting.fields()})
		}
	}
}

func (f *frame) print(v value, indent int) {
	printed := v.under(f.nesting.fieldsAbove(v, indent))
	f.steps += len(printed.flows) + len(printed.lines)
	f.printed.flows = append(f.printed.flows, printed.flows...)
	f.printed.lines = append(f.printed.lines, printed.lines...)
}

// indentOf returns the column at which a pipeline's lines start, or -1.
func indentOf(pipe *parse.PipeNode) int {
	for _, command := range pipe.Cmds {
		if name, ok := command.Args[0].(*parse.IdentifierNode); ok && strings.HasSuffix(name.Ident, "indent") && len(command.Args) > 1 {
			if number, ok := command.Args[1].(*parse.NumberNode); ok {
				return int(number.Int64)
			}
		}
	}
	return -1
}

func (f *frame) pipeline(pipe *parse.PipeNode, dot value) (result value) {
	if pipe == nil {
		return result
	}
	for i, command := range pipe.Cmds {
		function, isCall := command.Args[0].(*parse.IdentifierNode)
		if !isCall {
			result = f.operand(command.Args[0], dot)
			continue
		}
		var arguments []value
		for _, argument := range command.Args[1:] {
			arguments = append(arguments, f.operand(argument, dot))
		}
		if i > 0 {
			arguments = append(arguments, result)
		}
		result = f.note(f.call(function.Ident, arguments))
		// These change their first argument.
		if changes := function.Ident == "set" || strings.Contains(strings.ToLower(function.Ident), "merge"); changes && len(command.Args) > 1 {
			if variable, ok := command.Args[1].(*parse.VariableNode); ok && len(variable.Ident) == 1 {
				f.variables[variable.Ident[0]] = result
			}
		}
	}
	for _, variable := range pipe.Decl {
		if name := variable.Ident[0]; pipe.IsAssign {
			f.variables[name] = f.variables[name].or(result)
		} else {
			f.variables[name] = result
		}
	}
	return result
}

func (f *frame) operand(node parse.Node, dot value) (v value) {
	var names []string
	switch node := node.(type) {
	case *parse.DotNode:
		v = dot
	case *parse.FieldNode:
		v, names = dot, node.Ident
	case *parse.VariableNode:
		v, names = f.variables[node.Ident[0]], node.Ident[1:]
	case *parse.ChainNode:
		v, names = f.operand(node.Node, dot), node.Field
	case *parse.PipeNode:
		v = f.pipeline(node, dot)
	case *parse.StringNode:
		v.text = node.Text
	case *parse.NumberNode:
		v.text = node.Text
	}
	for _, name := range names {
		v = v.field(name)
	}
	return f.note(v)
}

// call knows the functions that take values apart or put them together. Any other may return any of its arguments.
func (f *frame) call(function string, arguments []value) (result value) {
	count := len(arguments)
	pick := func(from value, names []value) value {
		for _, name := range names {
			from = from.field(cmp.Or(name.text, Any))
		}
		return from
	}
	switch {
	case function == "include" && count == 2:
		return f.include(arguments[0].text, arguments[1])
	case function == "tpl" && count == 2:
		return arguments[0]
	case (function == "index" || function == "get") && count > 0:
		return pick(arguments[0], arguments[1:])
	case function == "dig" && count > 2:
		return pick(arguments[count-1], arguments[:count-2]).or(arguments[count-2])
	case (function == "first" || function == "last") && count == 1:
		return arguments[0].field(Any)
	case function == "set" && count == 3:
		return arguments[0].or(dictionary(arguments[1:]))
	case function == "dict":
		return dictionary(arguments)
	case function == "list" || function == "tuple":
		result.entries = map[string]value{}
		for i, item := range arguments {
			result.entries[strconv.Itoa(i)] = item
		}
		return result
	}
	for _, argument := range arguments {
		result = result.or(argument)
	}
	return result
}

func dictionary(pairs []value) value {
	entries := map[string]value{}
	for i := 0; i+1 < len(pairs); i += 2 {
		entries[pairs[i].text] = pairs[i+1]
	}
	return value{entries: entries}
}
