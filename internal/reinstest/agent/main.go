// Agent is the smallest coding agent, for tests that need no Claude Code. `agent MODEL` sends its standard input to
// the model, runs each command that the model calls for, and ends when the model calls for none.
//
// `agent fetch URL` instead gets a page through the proxy in HTTP_PROXY, and prints the status and the body.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"
	"os/exec"

	"github.com/tidwall/gjson"
)

const maxOutputTokens = 32000

type object = map[string]any

func main() {
	if os.Args[1] == "fetch" {
		client := http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(must(url.Parse(os.Getenv("HTTP_PROXY"))))}}
		status, body := send(&client, must(http.NewRequest(http.MethodGet, os.Args[2], nil)))
		fmt.Println(status, string(body))
		return
	}
	messages := []object{{"role": "user", "content": string(must(io.ReadAll(os.Stdin)))}}
	for {
		content := ask(messages)
		var results []object
		for _, block := range content.Array() {
			if block.Get("type").Str != "tool_use" {
				fmt.Println(block.Get("text").Str)
				continue
			}
			printed, _ := exec.Command("/bin/sh", "-c", block.Get("input.command").Str).CombinedOutput() // the model reads the complaint
			results = append(results, object{"type": "tool_result", "tool_use_id": block.Get("id").Str, "content": string(printed)})
		}
		if len(results) == 0 {
			return
		}
		messages = append(messages, object{"role": "assistant", "content": json.RawMessage(content.Raw)}, object{"role": "user", "content": results})
	}
}

// ask returns the content of the model's answer. It never asks twice, so that a test can count the requests.
func ask(messages []object) gjson.Result {
	body := must(json.Marshal(object{"model": os.Args[1], "max_tokens": maxOutputTokens, "messages": messages}))
	request := must(http.NewRequest(http.MethodPost, os.Getenv("ANTHROPIC_BASE_URL")+"/v1/messages", bytes.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Anthropic-Version", "2023-06-01")
	request.Header.Set("X-Api-Key", os.Getenv("ANTHROPIC_API_KEY"))
	status, answer := send(http.DefaultClient, request)
	if status != http.StatusOK {
		log.Fatalf("the model answered %d: %s", status, answer)
	}
	return gjson.GetBytes(answer, "content")
}

func send(client *http.Client, request *http.Request) (status int, body []byte) {
	response, err := client.Do(request)
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, must(io.ReadAll(response.Body))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
