package syntax

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Login is the one login module of a sasl.jaas.config.
type Login struct {
	// Module is the name of its class, without the package.
	Module  string
	Options []Option
}

// Option is one name=value of a Login.
type Option struct{ Name, Value string }

const (
	jaasGap  = `^(?:\s|//[^\n]*|/\*(?s:.*?)\*/)*`
	jaasWord = `[^\s="';]+`
)

// JAAS parses `Module required name="value" ...;`, and forgives a missing
// semicolon. Its errors quote nothing of text.
func JAAS(text string) (Login, error) {
	jaasBlank := regexp.MustCompile(jaasGap)
	jaasHead := regexp.MustCompile(`^([\w.$]+)\s+(\w+)`)
	jaasOption := regexp.MustCompile(`(?s)^(` + jaasWord + `)\s*=\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + jaasWord + `)`)
	skip := func(n int) {
		text = text[n:]
		text = text[len(jaasBlank.FindString(text)):]
	}
	skip(0)
	head := jaasHead.FindStringSubmatch(text)
	if head == nil || !slices.Contains([]string{"required", "requisite", "sufficient", "optional"}, strings.ToLower(head[2])) {
		return Login{}, errors.New("it does not start with a login module and the word required")
	}
	login := Login{Module: head[1][strings.LastIndex(head[1], ".")+1:]}
	for skip(len(head[0])); text != "" && text[0] != ';'; {
		option := jaasOption.FindStringSubmatch(text)
		if option == nil {
			return Login{}, fmt.Errorf(`option %d is not name="value"`, len(login.Options)+1)
		}
		login.Options = append(login.Options, Option{option[1], unquote(option[2])})
		skip(len(option[0]))
	}
	if skip(min(len(text), 1)); text != "" {
		return Login{}, errors.New("there is more after the semicolon")
	}
	return login, nil
}

func unquote(value string) string {
	if value[0] != '"' && value[0] != '\'' {
		return value
	}
	jaasEscape := regexp.MustCompile(`(?s)\\.`)
	return jaasEscape.ReplaceAllStringFunc(value[1:len(value)-1], func(match string) string { return unescapeOne(match[1:]) })
}
