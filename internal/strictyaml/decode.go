package strictyaml

import (
	"encoding"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
)

// decoder fills Go values from the syntax tree. The library's own decoder turns 2.5 into 2 and 1.10 into "1.1",
// and does not say which keys were valid where it met an unknown one.
type decoder struct {
	anchors map[string]ast.Node
	aliases map[*ast.AliasNode]ast.Node
	values  int
	bytes   int
}

func (d *decoder) decode(at Place, node ast.Node, into reflect.Value, want string) error {
	node, err := d.resolve(at, node)
	if err != nil {
		return err
	}
	return d.fill(at, node, into, want)
}

func (d *decoder) fill(at Place, node ast.Node, into reflect.Value, want string) error {
	if _, ok := into.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return d.scalar(at, node, into, want)
	}
	switch into.Kind() {
	case reflect.Pointer:
		if into.IsNil() {
			into.Set(reflect.New(into.Type().Elem()))
		}
		return d.fill(at, node, into.Elem(), want)
	case reflect.Interface:
		return d.anything(at, node, into)
	case reflect.Struct, reflect.Map:
		if mapping, ok := node.(*ast.MappingNode); ok {
			return d.mapping(at, mapping, into)
		}
	case reflect.Slice:
		if list, ok := node.(*ast.SequenceNode); ok {
			return d.list(at, list, into)
		}
	default:
		return d.scalar(at, node, into, want)
	}
	if isNull(node) { // a section whose lines are all commented out
		return nil
	}
	return mismatch(at, node, into.Type(), want)
}

func (d *decoder) list(at Place, list *ast.SequenceNode, into reflect.Value) error {
	into.Set(reflect.MakeSlice(into.Type(), len(list.Values), len(list.Values)))
	for i, item := range list.Values {
		if err := d.decode(at.Index(i).at(item).record(), item, into.Index(i), ""); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) mapping(at Place, mapping *ast.MappingNode, into reflect.Value) error {
	entries, err := d.entries(at, mapping)
	if err != nil {
		return err
	}
	if into.Kind() == reflect.Struct {
		return d.structure(at, entries, into)
	}
	if into.IsNil() {
		into.Set(reflect.MakeMap(into.Type()))
	}
	for _, next := range entries {
		value := reflect.New(into.Type().Elem()).Elem()
		if err := d.decode(at.Key(next.name).onLine(next.line).record(), next.value, value, ""); err != nil {
			return err
		}
		into.SetMapIndex(reflect.ValueOf(next.name).Convert(into.Type().Key()), value)
	}
	return nil
}

func (d *decoder) structure(at Place, entries []entry, into reflect.Value) error {
	names, fields := keys(into.Type())
	for _, next := range entries {
		i := slices.Index(names, next.name)
		if i < 0 {
			return at.onLine(next.line).Errorf("unknown key %s; %s", Quote(next.name), cureForKey(next.name, names, fields))
		}
		here := at.Key(next.name).onLine(next.line).record()
		if err := d.decode(here, next.value, into.FieldByIndex(fields[i].Index), fields[i].Tag.Get("want")); err != nil {
			return err
		}
	}
	return nil
}

// cureForKey knows that a key of a section, met beside that section, has lost its indentation.
func cureForKey(name string, names []string, fields []reflect.StructField) string {
	for i, field := range fields {
		if field.Type.Kind() != reflect.Struct {
			continue
		}
		if inner, _ := keys(field.Type); slices.Contains(inner, name) {
			return "indent it under " + Quote(names[i])
		}
	}
	return Suggest(name, names)
}

// keys lists the keys of a struct, with those of the structs that it embeds.
func keys(structure reflect.Type) (names []string, fields []reflect.StructField) {
	for _, field := range reflect.VisibleFields(structure) {
		name, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if !field.IsExported() || name == "-" || field.Anonymous && name == "" {
			continue
		}
		if name == "" {
			name = strings.ToLower(field.Name)
		}
		names, fields = append(names, name), append(fields, field)
	}
	return names, fields
}

// anything fills an `any` with a map[string]any, a []any, a string or nil.
func (d *decoder) anything(at Place, node ast.Node, into reflect.Value) error {
	shape := reflect.TypeFor[string]()
	switch node.(type) {
	case nil, *ast.NullNode:
		return nil
	case *ast.MappingNode:
		shape = reflect.TypeFor[map[string]any]()
	case *ast.SequenceNode:
		shape = reflect.TypeFor[[]any]()
	}
	value := reflect.New(shape).Elem()
	err := d.fill(at, node, value, "")
	into.Set(value)
	return err
}
