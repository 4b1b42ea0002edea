#include "kubelet/grpc_hub.h"

#include <grpcpp/create_channel_posix.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>

#include <map>
#include <optional>

#include "kubelet/grpc_completions.h"

namespace nodesteward::kubelet {
namespace {

grpc::ByteBuffer to_buffer(const std::string& bytes) {
  const grpc::Slice slice(bytes);
  return {&slice, 1};
}

std::string to_bytes(const grpc::ByteBuffer& buffer) {
  grpc::Slice slice;
  if (!buffer.DumpToSingleSlice(&slice).ok()) return "";
  return {slice.begin(), slice.end()};
}

class ServerCall final : public IncomingCall, public std::enable_shared_from_this<ServerCall> {
 public:
  const std::string& method() const override { return context_.method(); }
  const std::string& request() const override { return request_; }

  void send(std::string message) override {
    if (status_) return;
    unsent_ = std::move(message);
    write_next();
  }
  void finish() override { end_with(grpc::Status()); }
  void fail(RpcCode code, const std::string& message) override {
    end_with({static_cast<grpc::StatusCode>(code), message});
  }

  void on_closed(Callback callback) override { on_closed_ = std::move(callback); }

  // Waits for the next call. Returns the tag for its end, which gRPC forgets if no call ever comes.
  void* await(grpc::AsyncGenericService& service, grpc::ServerCompletionQueue& queue, GrpcCompletions::Action arrived) {
    void* done = GrpcCompletions::tag([self = shared_from_this()](bool) { self->close(); });
    context_.AsyncNotifyWhenDone(done);
    service.RequestCall(&context_, &stream_, &queue, &queue, GrpcCompletions::tag(std::move(arrived)));
    return done;
  }

  void read_request(std::weak_ptr<CallHandler> handler) {
    stream_.Read(&buffer_, GrpcCompletions::tag([self = shared_from_this(), weak = std::move(handler)](bool ok) {
      const auto alive = weak.lock();
      if (!ok) {
        self->fail(RpcCode::invalid_argument, "the request is missing");
      } else if (!alive) {
        self->fail(RpcCode::unavailable, "this socket is no longer served");
      } else if (!self->closed_) {
        self->request_ = to_bytes(self->buffer_);
        self->buffer_.Clear();
        (*alive)(self);
      }
    }));
  }

  std::string peer() const { return context_.peer(); }

 private:
  void end_with(grpc::Status status) {
    if (status_) return;
    status_ = std::move(status);
    write_next();
  }

  void write_next() {
    if (writing_ || closed_) return;
    if (unsent_) {
      writing_ = true;
      stream_.Write(to_buffer(*unsent_), GrpcCompletions::tag([self = shared_from_this()](bool ok) {
                      self->writing_ = false;
                      if (!ok) self->close();
                      self->write_next();
                    }));
      unsent_.reset();
    } else if (status_) {
      writing_ = true;
      stream_.Finish(*status_, GrpcCompletions::tag([self = shared_from_this()](bool) {}));
    }
  }

  void close() {
    closed_ = true;
    const Callback callback = std::exchange(on_closed_, nullptr);
    if (callback && !status_) callback();
  }

  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
  grpc::ByteBuffer buffer_;
  std::string request_;
  std::optional<std::string> unsent_;
  std::optional<grpc::Status> status_;
  Callback on_closed_;
  bool writing_ = false;
  bool closed_ = false;
};

struct ClientCall {
  explicit ClientCall(std::shared_ptr<grpc::Channel> channel) : stub(std::move(channel)) {}

  grpc::GenericStub stub;
  grpc::ClientContext context;
  std::unique_ptr<grpc::GenericClientAsyncResponseReader> reader;
  grpc::ByteBuffer response;
  grpc::Status status;
};

}  // namespace

class GrpcHub::State : Pinned {
 public:
  explicit State(EventLoop& loop) {
    grpc::ServerBuilder builder;
    builder.RegisterAsyncGenericService(&service_);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    // A stream may be silent for months, and must not be dropped over the kubelet's pings meanwhile.
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
    queue_ = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    completions_ = std::make_unique<GrpcCompletions>(loop, *queue_);
    await_call();
  }

  ~State() {
    completions_->drop_all();
    for (const auto& weak : client_calls_) {
      if (const auto call = weak.lock()) call->context.TryCancel();
    }
    server_->Shutdown(std::chrono::system_clock::now());
    completions_.reset();
    if (!awaited_.expired()) GrpcCompletions::discard(awaited_done_tag_);
  }

  void serve(UniqueFd connection, std::weak_ptr<CallHandler> handler) {
    // gRPC names such a peer by its descriptor. A number is reused only after its connection has closed.
    handlers_["fd:" + std::to_string(connection.get())] = std::move(handler);
    grpc::AddInsecureChannelFromFd(server_.get(), connection.release());
  }

  void call(UniqueFd connection, const std::string& method, const std::string& request, Duration timeout,
            std::function<void(Result<std::string>)> done) {
    grpc::ChannelArguments arguments;
    arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, "localhost");
    arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
    const auto call =
        std::make_shared<ClientCall>(grpc::CreateCustomInsecureChannelFromFd("kubelet", connection.release(), arguments));
    std::erase_if(client_calls_, [](const auto& weak) { return weak.expired(); });
    client_calls_.push_back(call);

    call->context.set_deadline(std::chrono::system_clock::now() + timeout);
    call->reader = call->stub.PrepareUnaryCall(&call->context, method, to_buffer(request), queue_.get());
    call->reader->StartCall();
    call->reader->Finish(&call->response, &call->status, GrpcCompletions::tag([call, done = std::move(done)](bool) {
      done(call->status.ok() ? Result<std::string>(to_bytes(call->response)) : failure(call->status.error_message()));
    }));
  }

 private:
  void await_call() {
    const auto call = std::make_shared<ServerCall>();
    awaited_ = call;
    awaited_done_tag_ = call->await(service_, *queue_, [this, call](bool ok) {
      if (!ok) return;
      await_call();
      call->read_request(handlers_[call->peer()]);
    });
  }

  grpc::AsyncGenericService service_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<GrpcCompletions> completions_;
  std::map<std::string, std::weak_ptr<CallHandler>> handlers_;
  std::vector<std::weak_ptr<ClientCall>> client_calls_;
  std::weak_ptr<ServerCall> awaited_;
  void* awaited_done_tag_ = nullptr;
};

GrpcHub::GrpcHub(EventLoop& loop) : state_(std::make_shared<State>(loop)) {}
GrpcHub::~GrpcHub() = default;

void GrpcHub::serve(UniqueFd connection, std::weak_ptr<CallHandler> handler) {
  state_->serve(std::move(connection), std::move(handler));
}

void GrpcHub::call(UniqueFd connection, const std::string& method, const std::string& request, Duration timeout,
                   std::function<void(Result<std::string>)> done) {
  state_->call(std::move(connection), method, request, timeout, std::move(done));
}

}  // namespace nodesteward::kubelet
