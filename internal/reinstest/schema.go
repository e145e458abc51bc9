package reinstest

import (
	"bytes"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/reins-dev/reins/contracts"
)

// schemas holds each *jsonschema.Schema that has been compiled, by its name.
var schemas sync.Map

// Decode requires a document to be valid against the published schema of this name, such as "task", and decodes it.
func Decode(t testing.TB, name, document string, into proto.Message) {
	t.Helper()
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(document))
	require.NoError(t, err, document)
	require.NoError(t, schema(t, name).Validate(value), document)
	require.NoError(t, protojson.Unmarshal([]byte(document), into), document)
}

func schema(t testing.TB, name string) *jsonschema.Schema {
	t.Helper()
	if compiled, ok := schemas.Load(name); ok {
		return compiled.(*jsonschema.Schema)
	}
	data, err := contracts.Schemas.ReadFile("schemas/v1/" + name + ".schema.json")
	require.NoError(t, err)
	source, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource(name, source))
	compiled, err := compiler.Compile(name)
	require.NoError(t, err)
	schemas.Store(name, compiled)
	return compiled
}
