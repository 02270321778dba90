package config

import (
	"regexp"
	"slices"
	"strings"

	"ksteady/internal/config/secret"
)

const envPrefix = "KSTEADY_"

// shortVariables are those that are not named after their property.
var shortVariables = map[string]string{
	"BROKERS": "bootstrap.servers", "USER": "sasl.username", "PASSWORD": "sasl.password",
	"REGISTRY": "schema.registry.url", "SASL": "sasl.mechanism", "TLS_CA": "ssl.ca.location",
	"TLS_CERT": "ssl.certificate.location", "TLS_KEY": "ssl.key.location", "CLUSTER_ID": "ksteady.cluster.id",
	"CONNECT_TO": "ksteady.connect.to", "PROXY": "ksteady.proxy", "READ_ONLY": readOnlyKey,
}

// Environment returns the properties among environ's NAME=VALUE pairs. An empty
// variable counts as unset.
func Environment(environ []string) []Property {
	var long, short []Property
	for _, pair := range environ {
		variable, value, _ := strings.Cut(pair, "=")
		name, ours := strings.CutPrefix(variable, envPrefix)
		if !ours || value == "" {
			continue
		}
		p := Property{Key: keyOf(name), Value: secret.Text(value), Layer: EnvLayer, Place: variable}
		if key, ok := shortVariables[name]; ok {
			p.Key = key
			short = append(short, p)
		} else if lookup(p.Key) != nil || guardsSecurity(p.Key) || misspelt(p.Key) || decides(p.Key) || name == "TLS" {
			// Scripts have KSTEADY_ variables of their own, which are no typos.
			long = append(long, p)
		}
	}
	slices.SortFunc(long, func(a, b Property) int { return strings.Compare(a.Key, b.Key) })
	return slices.Concat(jvmEnvironment(environ), long, short)
}

func keyOf(variable string) string { return strings.ToLower(strings.ReplaceAll(variable, "_", ".")) }

func variableOf(key string) string {
	return envPrefix + strings.ToUpper(strings.ReplaceAll(strings.TrimPrefix(key, "ksteady."), ".", "_"))
}

// mayHoldLogin matches USER:PASSWORD@ with or without a scheme, and a URL with a query.
var mayHoldLogin = regexp.MustCompile(`:.*@|://.*\?`)

// Repeatable returns -X arguments that are safe to print and have the effect of
// args. A secret becomes a reference to the variable that could hold it.
func Repeatable(args []string) (safe []string) {
	for _, arg := range args {
		key, value, _ := strings.Cut(arg, "=")
		r := lookup(strings.TrimSpace(key))
		if r == nil || r.set == nil {
			continue
		}
		sensitive := r.traits&hidden != 0 && !namesFile(key) || strings.Contains(value, "=") || mayHoldLogin.MatchString(value)
		if sensitive && r.traits&public == 0 && reference.FindString(value) != value {
			arg = key + "=${env:" + variableOf(key) + "}"
		}
		safe = append(safe, arg)
	}
	return safe
}
