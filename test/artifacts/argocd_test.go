// Package artifacts tests what ships besides programs, where that needs no cluster.
package artifacts

import (
	"fmt"
	"os"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// Argo CD runs health checks in this interpreter, without the standard libraries.
func TestArgoCDHealth(t *testing.T) {
	var config corev1.ConfigMap
	if data, err := os.ReadFile("../../artifacts/argocd/argocd-cm.yaml"); err != nil || yaml.Unmarshal(data, &config) != nil || len(config.Data) != 2 {
		t.Fatalf("there are %d checks: %v", len(config.Data), err)
	}
	status := func(generation int, conditions ...string) string {
		for i, c := range conditions {
			conditionType, value, _ := strings.Cut(c, "=")
			conditions[i] = fmt.Sprintf("{type = %q, status = %q, message = %q}", conditionType, value, c)
		}
		return fmt.Sprintf("{observedGeneration = %d, conditions = {%s}}", generation, strings.Join(conditions, ", "))
	}
	for given, want := range map[string]string{
		"nil":                                     "Progressing",
		status(1, "Ready=True"):                   "Progressing",
		status(2, "Ready=False"):                  "Progressing",
		status(2, "Ready=True", "InBounds=True"):  "Healthy",
		status(2, "Ready=True", "InBounds=False"): "Degraded",
		status(2, "Ready=False", "Stalled=True"):  "Degraded",
		status(2, "Ready=True", "Stopped=True"):   "Suspended",
	} {
		for key, script := range config.Data {
			state := lua.NewState(lua.Options{SkipOpenLibs: true})
			lua.OpenBase(state)
			if err := state.DoString("obj = {metadata = {generation = 2}, status = " + given + "}\n" + script); err != nil {
				t.Fatal(err)
			}
			if got := state.GetField(state.Get(-1), "status").String(); got != want {
				t.Errorf("%s of %s is %s, not %s", key, given, got, want)
			}
			state.Close()
		}
	}
}
