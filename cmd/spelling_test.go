package cmd

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestHintsBelowCmdNameSettingsThatExist(t *testing.T) {
	spelling := spellingOf(Root())
	braced, flag := regexp.MustCompile(`\{[a-z][a-z-]+\}`), regexp.MustCompile(`--([a-z][a-z-]+)`)
	check := func(path, text string) {
		if left := braced.FindString(spelling.Apply(text)); left != "" {
			t.Errorf("%s: no flag sets %s", path, left)
		}
		// These quote whole command lines, of ksteady or of another tool.
		if strings.Contains(text, "'ksteady ") || strings.Contains(text, "'kafka-") {
			return
		}
		for _, m := range flag.FindAllStringSubmatch(text, -1) {
			if _, ours := spelling[m[1]]; ours && m[1] != "exec" { // "the --exec command" is a name, and no hint
				t.Errorf("%s: write {%s} in %s", path, m[1], text)
			}
		}
	}
	err := filepath.WalkDir("../internal", func(path string, d fs.DirEntry, err error) error {
		if d.Name() == "render" {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		for node := range ast.Preorder(file) {
			if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
				check(path, literal.Value)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	if got := spelling.Apply("{brokers} or {user}, not {x}; {follow} is not of this command"); got != "-b or --user, not {x}" {
		t.Errorf("got %q", got)
	}
}
