#include "reference/parser.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <numbers>
#include <stdexcept>

namespace headrace::reference {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// The binary operators, from the loosest to the tightest.
constexpr std::array<std::string_view, 10> precedence{
    " || ", " && ", " | ", " ^ ", " & ", " == != ", " < <= > >= ", " << >> ", " + - ", " * / % "};

bool lists(std::string_view words, const std::string& word) {
  return words.find(' ' + word + ' ') != npos;
}

bool starts_number(std::string_view text) { return std::isdigit(text[0]) != 0 || text[0] == '.'; }

std::size_t token_length(const std::string& text, std::size_t start) {
  const auto is_in_word = [&](std::size_t at) {
    return std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_';
  };
  std::size_t end = start;
  if (starts_number(&text[start])) {
    char* rest = nullptr;
    std::strtod(&text[start], &rest);
    end = rest - text.data();
  }
  while (is_in_word(end)) ++end;
  if (end > start) return end - start;
  constexpr std::string_view long_tokens =
      " <<= >>= << >> <= >= == != && || += -= *= /= %= &= |= ^= ";
  for (const std::size_t length : {3, 2}) {
    const std::string token = text.substr(start, length);
    if (token.find(' ') == npos && lists(long_tokens, token)) return token.size();
  }
  return 1;
}

/// The last is empty.
std::vector<std::string> tokens_of(const std::string& text) {
  std::vector<std::string> tokens;
  for (std::size_t at = text.starts_with("\uFEFF") ? 3 : 0; at < text.size();) {
    if (text.compare(at, 2, "//") == 0) {
      at = text.find_first_of("\r\n", at);
    } else if (text.compare(at, 2, "/*") == 0) {
      at = std::min(text.find("*/", at + 2), text.size()) + 2;
    } else if (std::isspace(static_cast<unsigned char>(text[at])) != 0) {
      ++at;
    } else {
      at += tokens.emplace_back(text, at, token_length(text, at)).size();
    }
  }
  tokens.emplace_back();
  return tokens;
}

std::optional<Type> type_named(const std::string& name) {
  using enum Type;
  static const std::map<std::string, Type> types{
      {"bool", boolean}, {"i8", i8},    {"i16", i16},      {"i32", i32},  {"i64", i64},
      {"u8", u8},        {"u16", u16},  {"u32", u32},      {"u64", u64},  {"f16", f16},
      {"bf16", bf16},    {"f32", f32},  {"f64", f64},      {"c32", c32},  {"c64", c64},
      {"int", i32},      {"long", i64}, {"unsigned", u32}, {"half", f16}, {"float", f32},
      {"double", f64}};
  const auto found = types.find(name);
  return found == types.end() ? std::nullopt : std::optional{found->second};
}

std::optional<Value> constant_in(const std::string& token) {
  const auto weak = [](Wide value, Type type) { return Value{{value}, type, true}; };
  if (token == "true" || token == "false") return weak(token == "true", Type::boolean);
  if (token == "pi") return weak(std::numbers::pi, Type::f64);
  if (token == "inf" || token == "nan") return weak(token == "inf" ? INFINITY : NAN, Type::f64);
  if (!starts_number(token)) return {};
  const bool is_hex = token.find_first_of("xX") != npos;
  if (is_hex || token.find_first_not_of("0123456789") == npos) {
    const std::uint64_t whole = std::strtoull(token.c_str(), nullptr, is_hex ? 16 : 10);
    return weak(static_cast<Real>(whole), whole > INT64_MAX ? Type::u64 : Type::i64);
  }
  const double real = std::strtod(token.c_str(), nullptr);
  if (token.ends_with('i')) return weak({0, real}, Type::c64);
  if (std::tolower(token.back()) == 'f') return cast(Type::f32, weak(real, Type::f64));
  return weak(real, Type::f64);
}

class Parser {
 public:
  Parser(std::string_view text, const std::vector<Operand>& operands)
      : tokens_{tokens_of(std::string{text})} {
    for (std::size_t k = 0; k < operands.size(); ++k) {
      graph_.names[operands[k].name] = add({.kind = Kind::operand, .number = k});
    }
  }

  Graph graph() {
    while (!peek().empty()) {
      if (!accept(";")) statement();
    }
    return std::move(graph_);
  }

 private:
  using Kind = Node::Kind;

  const std::string& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }

  std::string take() {
    if (peek().empty()) throw std::runtime_error{"the reference finds the text cut short"};
    return tokens_[next_++];
  }

  bool accept(std::string_view token) {
    if (peek() != token) return false;
    ++next_;
    return true;
  }

  void expect(const std::string& token) {
    if (!accept(token))
      throw std::runtime_error{"the reference expects " + token + " at " + peek()};
  }

  std::size_t add(Node node) {
    graph_.nodes.push_back(std::move(node));
    return graph_.nodes.size() - 1;
  }

  std::size_t add_operation(std::string_view name, const std::vector<std::size_t>& arguments) {
    return add({.kind = Kind::operation,
                .arguments = arguments,
                .operation = &operation_named(name, arguments.size())});
  }

  std::size_t add_cast(Type type, std::size_t node) {
    return add({Kind::cast, {node}, {{}, type}});
  }

  std::size_t named(const std::string& name) const {
    const auto found = graph_.names.find(name);
    if (found == graph_.names.end()) throw std::runtime_error{"the reference has no " + name};
    return found->second;
  }

  void statement() {
    const std::optional<Type> type = type_named(peek());
    if (type) take();
    const std::string name = take();
    const std::string assignment = take();
    std::size_t value = expression();
    if (assignment != "=") {
      value = add_operation(assignment.substr(0, assignment.size() - 1), {named(name), value});
    }
    graph_.names[name] = type ? add_cast(*type, value) : value;
  }

  std::size_t expression() {
    const std::size_t condition = binary(0);
    if (!accept("?")) return condition;
    const std::size_t if_true = expression();
    expect(":");
    return add_operation("?:", {condition, if_true, expression()});
  }

  std::size_t binary(std::size_t level) {
    if (level == precedence.size()) return unary();
    std::size_t left = binary(level + 1);
    while (lists(precedence[level], peek())) {
      const std::string name = take();
      left = add_operation(name, {left, binary(level + 1)});
    }
    return left;
  }

  std::size_t unary() {
    const std::string token = take();
    if (lists(" + - ~ ! ", token)) return add_operation(token, {unary()});
    if (token == "(") return parenthesis();
    if (accept("(")) return token == "fold" ? custom_fold() : function(token);
    const std::optional<Value> constant = constant_in(token);
    return constant ? add({.kind = Kind::constant, .value = *constant}) : named(token);
  }

  std::size_t parenthesis() {
    if (const std::optional<Type> type = type_named(peek()); type && peek(1) == ")") {
      next_ += 2;
      return add_cast(*type, unary());
    }
    const std::size_t inner = expression();
    expect(")");
    return inner;
  }

  std::size_t function(const std::string& name) {
    std::vector<std::size_t> arguments;
    for (; !accept(")"); accept(",")) arguments.push_back(expression());
    if (name == "index") return add({Kind::index, arguments});
    if (const std::optional<Type> type = type_named(name)) return add_cast(*type, arguments.at(0));
    const std::optional<Fold::Kind> fold = Fold::kind_named(name);
    if (fold && (arguments.size() == 1 || fold == Fold::Kind::var)) {
      return add({.kind = Kind::fold, .arguments = arguments, .fold = *fold});
    }
    return add_operation(name, arguments);
  }

  /// fold(term, identity, a, b, combination)
  std::size_t custom_fold() {
    const auto outer_names = graph_.names;
    std::vector<std::size_t> arguments;
    for (int k = 0; k < 5; ++k) {
      const bool is_parameter = k == 2 || k == 3;
      arguments.push_back(is_parameter ? graph_.names[take()] = add({Kind::parameter})
                                       : expression());
      expect(k == 4 ? ")" : ",");
    }
    graph_.names = outer_names;
    return add({Kind::custom_fold, arguments});
  }

  std::vector<std::string> tokens_;
  std::size_t next_ = 0;
  Graph graph_;
};

}  // namespace

Graph parse(std::string_view text, const std::vector<Operand>& operands) {
  return Parser{text, operands}.graph();
}

}  // namespace headrace::reference
