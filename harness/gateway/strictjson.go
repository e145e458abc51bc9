package gateway

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// maxDepth bounds the nesting of a request.
const maxDepth = 256

type object = map[string]any

// decodeObject reads a JSON object, and refuses one that repeats a key at any depth:
// the gateway and the provider could each believe another of its values.
func decodeObject(data []byte) (object, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	value, err := decodeValue(decoder, 0)
	if err != nil {
		return nil, err
	}
	top, ok := value.(object)
	if _, err := decoder.Token(); !ok || !errors.Is(err, io.EOF) {
		return nil, errors.New("it is not one object")
	}
	return top, nil
}

func decodeValue(decoder *json.Decoder, depth int) (any, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("it nests deeper than %d", maxDepth)
	}
	token, err := decoder.Token()
	if token != json.Delim('{') && token != json.Delim('[') {
		return token, err
	}
	members, items := object{}, []any{}
	for decoder.More() {
		var key json.Token
		if token == json.Delim('{') {
			if key, err = decoder.Token(); err != nil {
				return nil, err
			}
		}
		value, err := decodeValue(decoder, depth+1)
		if err != nil {
			return nil, err
		}
		name, named := key.(string)
		if !named {
			items = append(items, value)
			continue
		}
		if _, repeated := members[name]; repeated {
			return nil, fmt.Errorf("it repeats the key %.64q", name)
		}
		members[name] = value
	}
	if _, err = decoder.Token(); token == json.Delim('{') {
		return members, err
	}
	return items, err
}

// encode writes plain data with sorted keys and no needless escapes.
func encode(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // what was decoded from JSON can be encoded
	return out.Bytes()
}

// as returns value if it has this type, else the type's zero value.
func as[T any](value any) T {
	typed, _ := value.(T)
	return typed
}
