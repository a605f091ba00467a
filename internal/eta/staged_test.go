package eta

import (
	"encoding/json"
	"testing"
)

func TestStagedModelsMustPredictAsSparkDid(t *testing.T) {
	const trees = `"trees":[{"weight":1,"input":[0,-1,-1],"value":[10,5,6],"right":[2,0,0]}]`
	for probes, accepted := range map[string]bool{
		`[{"inputs":[10],"log_seconds":5},{"inputs":[11],"log_seconds":6}]`:        true,
		`[{"inputs":[10],"log_seconds":5},{"inputs":[11],"log_seconds":6.000001}]`: false,
		`[]`: false,
	} {
		var result staged
		if err := json.Unmarshal([]byte(`{`+trees+`,"probes":`+probes+`}`), &result); err != nil {
			t.Fatal(err)
		}
		if err := result.check(); (err == nil) != accepted {
			t.Errorf("%s: got %v", probes, err)
		}
	}
}
