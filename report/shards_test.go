package report

import "testing"

func TestMergeNamesTheShardsThatAreMissing(t *testing.T) {
	for name, c := range map[string]struct {
		shards []Shard
		want   string
	}{
		"whole":                  {[]Shard{{1, 2}, {0, 2}}, ""},
		"two whole scans":        {[]Shard{{0, 2}, {0, 2}, {1, 2}, {1, 2}}, ""},
		"the first is missing":   {[]Shard{{2, 3}, {1, 3}}, "0/3"},
		"one in another's place": {[]Shard{{0, 3}, {0, 3}, {2, 3}}, "1/3, 2/3"},
		"half of a second scan":  {[]Shard{{0, 2}, {1, 2}, {0, 2}}, "1/2"},
		"different counts":       {[]Shard{{0, 2}, {1, 3}}, "1/2, 0/3, 2/3"},
		"very many":              {[]Shard{{0, 1e9}}, "1/1000000000, 2/1000000000, 3/1000000000, 4/1000000000, 5/1000000000, 6/1000000000, 7/1000000000, 8/1000000000 and more"},
	} {
		merged := Merge()
		for _, s := range c.shards {
			merged = reread(t, Merge(merged, &Report{Shards: []Shard{s}}))
		}
		if got := merged.MissingShards(); got != c.want || (got == "") != (len(merged.Shards) == 0) {
			t.Errorf("%s: missing %q with %v left, want %q", name, got, merged.Shards, c.want)
		}
	}
}
