package literal

import "testing"

func TestAppendJSON(t *testing.T) {
	for literal, want := range map[string]string{
		`Request(method='a/b', params=None, id=3), metadata=None)`: `{"method":"a/b","params":null,"id":3}`,
		`{'a': [1.5, -2, True, nan], "it's": (b'x', ())}`:          `{"a":[1.5,-2,true,null],"it's":["x",[]]}`,
		`Message(jsonrpc='2.0' id='id=4)')`:                        `{"jsonrpc":"2.0","id":"id=4)"}`,
		"{\n  method: undefined,\n  params: `{\"a\":'b'}`\n}":      `{"method":null,"params":"{\u0022a\u0022:'b'}"}`,
		`['\'\n\\\xe9\U0001f600é']`:                                `["'\u000a\u005cé😀é"]`,
		"{ text: 'a\\n' +\n 'b'... 9 more characters, id: 3 }":     `{"text":"a\u000a","id":3}`,
		`{ list: [ 1, [Object], ... 98 more items ], id: 3 }`:      `{"list":[1,"[Object]"],"id":3}`,
		`Response(id=3, result={'text': 'cut sho`:                  `{"id":3,"result":{"text":"cut sho`,
	} {
		if got := string(AppendJSON(nil, []byte(literal))); got != want {
			t.Errorf("%s\n got %s\nwant %s", literal, got, want)
		}
	}
}
