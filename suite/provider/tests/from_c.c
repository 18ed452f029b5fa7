/* from_c PROVIDER MODEL: runs an image of ones through a model, and prints its ten outputs. */
#include <onnxruntime_c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const OrtApi* ort;

static void check(OrtStatus* status) {
  if (status == NULL) return;
  fprintf(stderr, "%s\n", ort->GetErrorMessage(status));
  exit(1);
}

static OrtSession* open_session(OrtEnv* env, const char* model) {
  OrtSessionOptions* options = NULL;
  check(ort->CreateSessionOptions(&options));
  check(ort->SetSessionLogSeverityLevel(options, ORT_LOGGING_LEVEL_INFO));
  const OrtEpDevice* const* devices = NULL;
  size_t count = 0;
  check(ort->GetEpDevices(env, &devices, &count));
  for (size_t i = 0; i < count; ++i) {
    if (strcmp(ort->EpDevice_EpName(devices[i]), "hone") != 0) continue;
    const char* key = "small_parts";
    const char* value = "1";
    check(ort->SessionOptionsAppendExecutionProvider_V2(options, env, &devices[i], 1, &key, &value,
                                                        1));
  }
  OrtSession* session = NULL;
  check(ort->CreateSession(env, model, options, &session));
  ort->ReleaseSessionOptions(options);
  return session;
}

static void run(OrtSession* session, int64_t batch) {
  OrtAllocator* allocator = NULL;
  check(ort->GetAllocatorWithDefaultOptions(&allocator));
  const int64_t shape[] = {batch, 3, 96, 96};
  OrtValue* input = NULL;
  check(ort->CreateTensorAsOrtValue(allocator, shape, 4, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
                                    &input));
  float* numbers = NULL;
  check(ort->GetTensorMutableData(input, (void**)&numbers));
  for (int64_t i = 0; i < batch * 3 * 96 * 96; ++i) numbers[i] = 1;
  const char* input_name = "image";
  const char* output_name = "classes";
  const OrtValue* given = input;
  OrtValue* output = NULL;
  check(ort->Run(session, NULL, &input_name, &given, 1, &output_name, 1, &output));
  check(ort->GetTensorMutableData(output, (void**)&numbers));
  for (int64_t i = 0; i < batch * 10; ++i) printf("%.9g\n", numbers[i]);
  ort->ReleaseValue(output);
  ort->ReleaseValue(input);
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
  OrtEnv* env = NULL;
  check(ort->CreateEnv(ORT_LOGGING_LEVEL_WARNING, "app", &env));
  check(ort->RegisterExecutionProviderLibrary(env, "hone", argv[1]));
  OrtSession* session = open_session(env, argv[2]);
  run(session, 1);
  run(session, 0); /* hone refuses it, and ONNX Runtime doesn't. */
  ort->ReleaseSession(session);
  check(ort->UnregisterExecutionProviderLibrary(env, "hone"));
  ort->ReleaseEnv(env);
  return 0;
}
