package strictyaml

import (
	"regexp"
	"strings"

	"github.com/goccy/go-yaml/token"
)

var innerTab = regexp.MustCompile(`\S *\t[ \t]*\S`)

// mend returns the tokens of the file's one document, and stands between it and three things that the library gets
// wrong in silence: it drops a document that follows an empty one, drops a tab inside an unquoted value, and splits
// the item of {key: [host:8443]} at its colon.
func mend(top Place, tokens token.Tokens) (token.Tokens, error) {
	var mended token.Tokens
	var open []token.Type
	ended, directive := false, 0
	for i := 0; i < len(tokens); i++ {
		next := tokens[i]
		here := top.onLine(next.Position.Line)
		switch next.Type {
		case token.CommentType:
			continue
		case token.DirectiveType:
			directive = next.Position.Line
		case token.DocumentHeaderType, token.DocumentEndType:
			ended = len(mended) > 0
			continue
		case token.SequenceStartType, token.MappingStartType:
			open = append(open, next.Type)
		case token.SequenceEndType, token.MappingEndType:
			open = open[:max(len(open)-1, 0)]
		}
		switch {
		case next.Position.Line == directive && len(mended) == 0: // such as %YAML 1.2
			continue
		case ended:
			return nil, here.Errorf(`a second document starts here; remove the "---" or "..." above it`)
		case isPlain(next) && innerTab.MatchString(next.Origin) && !strings.Contains(next.Value, "\t"):
			return nil, here.Errorf("a tab is inside an unquoted value; use a space, or put quotes around the value")
		case len(open) > 0 && open[len(open)-1] == token.SequenceStartType && splitAtColon(tokens[i:]):
			whole := next.Value + ":" + tokens[i+2].Value
			next, i = token.String(whole, whole, next.Position), i+2
		}
		next.Prev, next.Next = nil, nil
		mended.Add(next)
	}
	return mended, nil
}

func isPlain(t *token.Token) bool {
	return t.Indicator == token.NotIndicator && t.Type != token.InvalidType
}

// splitAtColon reports whether the tokens start with two plain words that only a colon parts.
func splitAtColon(tokens token.Tokens) bool {
	return len(tokens) > 2 && isPlain(tokens[0]) && tokens[1].Type == token.MappingValueType && isPlain(tokens[2]) &&
		strings.HasPrefix(tokens[2].Origin, tokens[2].Value)
}
