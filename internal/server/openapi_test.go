package server_test

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/odograph/odograph/internal/server/servertest"
)

func TestOpenAPIMatchesTheRoutes(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	text := s.Request(t, http.MethodGet, "/openapi.yaml", "").Body
	var document map[string]any
	if err := yaml.Unmarshal([]byte(text), &document); err != nil || document["paths"] == nil {
		t.Fatalf("%v: %.200s", err, text)
	}
	resolve := func(ref string) (found any) {
		found = document
		for key := range strings.SplitSeq(strings.TrimPrefix(ref, "#/"), "/") {
			parent, _ := found.(map[string]any)
			found = parent[key]
		}
		return found
	}
	for _, ref := range regexp.MustCompile(`\$ref: '?(#[^'\s]+)`).FindAllStringSubmatch(text, -1) {
		if resolve(ref[1]) == nil {
			t.Errorf("%s leads nowhere", ref[1])
		}
	}

	documented, names := map[string][]string{}, map[any]bool{}
	for path, item := range document["paths"].(map[string]any) {
		shared, _ := item.(map[string]any)["parameters"].([]any)
		for method, value := range item.(map[string]any) {
			operation, isOperation := value.(map[string]any)
			if !isOperation {
				continue
			}
			name := strings.ToUpper(method) + " " + path
			if id := operation["operationId"]; id == nil || names[id] || operation["summary"] == nil || operation["responses"] == nil {
				t.Errorf("%s lacks a summary, responses or an operationId of its own", name)
			}
			names[operation["operationId"]], documented[name] = true, []string{}
			own, _ := operation["parameters"].([]any)
			for _, entry := range slices.Concat(shared, own) {
				parameter := entry.(map[string]any)
				if ref, isRef := parameter["$ref"].(string); isRef {
					parameter, _ = resolve(ref).(map[string]any)
				}
				if parameter["in"] == "query" {
					documented[name] = append(documented[name], fmt.Sprint(parameter["name"]))
				}
			}
		}
	}
	for _, route := range s.Routes() {
		name := route.Method + " " + strings.ReplaceAll(route.Path, "...}", "}")
		got, isDocumented := documented[name]
		delete(documented, name)
		got = slices.DeleteFunc(got, func(param string) bool { return param == route.KeyParam })
		slices.Sort(got)
		switch want := slices.Sorted(slices.Values(route.Params)); {
		case route.Page:
		case !isDocumented:
			t.Errorf("%s is served but not documented", name)
		case !route.AnyParams && !slices.Equal(got, want):
			t.Errorf("%s takes %v but is documented with %v", name, want, got)
		}
	}
	if len(documented) > 0 {
		t.Errorf("documented but not served: %v", slices.Collect(maps.Keys(documented)))
	}
}
